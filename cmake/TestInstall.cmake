# The test `install`: installs BUILD_DIR, moves the prefix, and uses it as another project would.
cmake_minimum_required(VERSION 3.22)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(scratch ${BUILD_DIR}/install-test)
set(prefix "${scratch}/moved prefix")
file(REMOVE_RECURSE ${scratch})
unset(ENV{DESTDIR})
run(${CMAKE_COMMAND} --install ${BUILD_DIR} --prefix ${scratch}/prefix)
file(RENAME ${scratch}/prefix ${prefix})

# A host often holds an LLVM or fmt of its own, which ours must neither replace nor call.
execute_process(COMMAND ${NM} --dynamic --demangle ${prefix}/${LIBDIR}/libkerf.so
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES " T kerf::compile")
  message(FATAL_ERROR "libkerf.so does not export kerf::compile")
endif()
string(REGEX MATCHALL "[^\n]*(llvm::|LLVM|fmt::)[^\n]*\n" leaked "${symbols}")
if(leaked)
  message(FATAL_ERROR "libkerf.so has dynamic symbols of LLVM or fmt:\n" ${leaked})
endif()

if(SANITIZE)
  set(flags -fsanitize=${SANITIZE})
endif()
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${scratch}/consumer -G ${GENERATOR}
    -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${flags}
    -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON
    -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON --no-warn-unused-cli)
run(${CMAKE_COMMAND} --build ${scratch}/consumer)
run(${scratch}/consumer/consumer)

if(PROGRAMS)
  # The library in the build folder would serve as well, so ask which one is found.
  set(demo ${prefix}/${BINDIR}/kerf-example-demo)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${demo} RESOLVED_DEPENDENCIES_VAR library
       PRE_INCLUDE_REGEXES "^libkerf" PRE_EXCLUDE_REGEXES ".")
  cmake_path(IS_PREFIX prefix "${library}" NORMALIZE is_inside)
  if(NOT is_inside)
    message(FATAL_ERROR "the installed demo loads ${library}, which is outside its prefix")
  endif()
  run(${demo} --help)
  run(${prefix}/${BINDIR}/kerf-bench --help)
endif()
file(REMOVE_RECURSE ${scratch})
