# The settings that every kerf target shares.
function(kerf_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${KERF_WERROR}>:-Werror>
                         -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -ffile-prefix-map=${PROJECT_BINARY_DIR}/=)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--gc-sections)
  # Clang leaves a sanitizer's symbols for the program to define, and a host may well build kerf with one.
  target_link_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:LINKER:--no-undefined>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(KERF_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${KERF_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=${KERF_SANITIZE})
  endif()
endfunction()

# Compiles a target's files in batches. So no two of them may give one name to different things, even in
# anonymous namespaces.
function(kerf_batch target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERF_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 20)
endfunction()

# Makes the current folder a target, kerf_NAME, whose headers are included as "NAME/...".
# Its include root holds a link to this one folder, so a layer cannot see those above it.
function(kerf_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(kerf_${name} OBJECT ${sources})
  kerf_configure(kerf_${name})
  kerf_batch(kerf_${name})
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  target_include_directories(kerf_${name} PUBLIC ${root})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(kerf_${name} PUBLIC include)
  endif()
  target_link_libraries(kerf_${name} PUBLIC kerf_fmt kerf_llvm)
endfunction()

# Adds to a target the definition of `function`, declared in `header`, which gives the text of the files.
function(kerf_embed target function header)
  string(MAKE_C_IDENTIFIER ${function} stem)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} -DHEADER=${header}
                             "-DFILES=${ARGN}" -P ${script})
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
