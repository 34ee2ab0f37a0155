# What the packaging tests share. Each works in the folder `scratch`, which it leaves behind only if it fails.
include(${CMAKE_CURRENT_BINARY_DIR}/settings.cmake)
unset(ENV{DESTDIR})
if(SANITIZE)
  set(sanitize -fsanitize=${SANITIZE})
endif()

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${scratch} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(output_of result)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Skips the test unless the program is installed.
macro(need program)
  find_program(found_${program} ${program})
  if(NOT found_${program})
    message("Skipped: ${program} is not installed")
    return()
  endif()
endmacro()

macro(make_scratch)
  output_of(scratch mktemp -d -t kerf-packaging-XXXXXX)
  file(COPY ${CMAKE_CURRENT_LIST_DIR}/consumer DESTINATION ${scratch})
endmacro()

# Makes kerf.git, a repository of the tree as it is now, which need not be committed, or under git at all.
function(make_repository)
  run(git init --quiet --bare --initial-branch=main kerf.git)
  file(RELATIVE_PATH build_in_source ${SOURCE_DIR} ${BUILD_DIR})
  file(WRITE ${scratch}/kerf.git/info/exclude "/${build_in_source}/\n")
  set(git git --git-dir=${scratch}/kerf.git --work-tree=${SOURCE_DIR} -c user.name=test -c user.email=
          -c commit.gpgSign=false)
  run(${git} add --all)
  run(${git} commit --quiet --message "The tree under test")
endfunction()

# Builds the consumer, and fails unless its program `embedded` then prints this.
function(check_embedded_bundle expected)
  run(${CMAKE_COMMAND} --build build)
  output_of(printed ${scratch}/build/embedded)
  if(NOT printed STREQUAL "kerf ${VERSION}, ${expected}")
    message(FATAL_ERROR "the embedded bundle should be \"${expected}\", but is \"${printed}\"")
  endif()
endfunction()

# Builds the consumer project with these options, and runs its programs: the first writes what the second loads.
function(consume)
  run(${CMAKE_COMMAND} -S consumer -B build -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER} --no-warn-unused-cli ${ARGN})
  check_embedded_bundle("sm_80, sm_90, n 1/4/8, n 9/99/999, gives 14")
  run(build/c_embedded)
  run(build/consumer totals.json)
  run(build/c_consumer totals.json)
endfunction()

# A package must bring all that it needs.
function(consume_package prefix)
  consume(-DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_FLAGS=${sanitize} -DCMAKE_C_FLAGS=${sanitize}
          -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON
          -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON ${ARGN})
  if(ONNX)
    run(build/onnx_consumer)
  endif()
endfunction()
