# kerf_add_bundle(NAME FILE... ARCHS arch...
#                 [PROFILE MIN input:shape... OPT input:shape... MAX input:shape...]...
#                 [EMBED target...] [FLAGS flag...] [DEPENDS file...])
#
# Adds the target NAME, which precompiles a graph into NAME.kerf in the current build folder.
# docs/deployment.md describes the arguments.
cmake_policy(VERSION 3.22)

function(kerf_add_bundle name)
  # Each PROFILE is followed by a mark, since the parser joins the values of a keyword that repeats.
  list(TRANSFORM ARGN REPLACE "^PROFILE$" "PROFILE;NEXT")
  cmake_parse_arguments(arg "" "" "ARCHS;PROFILE;EMBED;FLAGS;DEPENDS" ${ARGN})
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "kerf_add_bundle: the name \"${name}\" must be a C identifier")
  elseif(NOT arg_ARCHS)
    message(FATAL_ERROR "kerf_add_bundle(${name}): name the architectures, as in ARCHS sm_80 sm_90")
  endif()

  set(work ${CMAKE_CURRENT_BINARY_DIR}/${name}_bundle)
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/${name}.kerf)
  _kerf_model_file(model ${name} ${work} ${arg_UNPARSED_ARGUMENTS})
  _kerf_profile_flags(profile_flags ${name} ${arg_PROFILE})
  list(JOIN arg_ARCHS "," archs)
  add_custom_command(OUTPUT ${bundle}
                     COMMAND kerf::command precompile ${model} --arch=${archs} ${profile_flags} ${arg_FLAGS}
                             --saveEngine=${bundle}
                     DEPENDS kerf::command ${model} ${arg_DEPENDS}
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                     COMMENT "Precompiling ${name}.kerf for ${archs}" VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${bundle})
  set_target_properties(${name} PROPERTIES KERF_BUNDLE ${bundle})
  if(arg_EMBED)
    _kerf_embed_bundle(${name} ${work} ${bundle} ${arg_EMBED})
  endif()
endfunction()

# The file to precompile: the one given, or the one that a program saves from the given C++ sources.
function(_kerf_model_file result name work)
  list(LENGTH ARGN count)
  if(ARGN MATCHES "[.](cpp|cc|cxx)(;|$)")
    set(model ${work}/${name}.json)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/bundle/save_graph.cpp.in ${work}/save_graph.cpp @ONLY)
    add_executable(${name}_graph EXCLUDE_FROM_ALL ${work}/save_graph.cpp ${ARGN})
    target_link_libraries(${name}_graph PRIVATE kerf::kerf)
    add_custom_command(OUTPUT ${model} COMMAND ${name}_graph ${model} DEPENDS ${name}_graph
                       WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMENT "Building the graph ${name}" VERBATIM)
  elseif(count EQUAL 1)
    cmake_path(ABSOLUTE_PATH ARGN OUTPUT_VARIABLE model)
  else()
    message(FATAL_ERROR "kerf_add_bundle(${name}): give one graph file, one ONNX model, or C++ sources, "
                        "not \"${ARGN}\"")
  endif()
  set(${result} ${model} PARENT_SCOPE)
endfunction()

# From NEXT MIN x:1x8 MAX x:4x8, makes --profile=0 --minShapes=x:1x8 --maxShapes=x:4x8.
function(_kerf_profile_flags result name)
  set(flags "")
  set(number 0)
  foreach(word IN LISTS ARGN)
    if(word STREQUAL "NEXT")
      list(APPEND flags --profile=${number})
      math(EXPR number "${number} + 1")
      set(bound "")
    elseif(word MATCHES "^(MIN|OPT|MAX)$")
      string(TOLOWER ${word} bound)
    elseif(bound)
      list(APPEND flags --${bound}Shapes=${word})
    else()
      message(FATAL_ERROR "kerf_add_bundle(${name}): PROFILE must be followed by MIN, OPT or MAX, not \"${word}\"")
    endif()
  endforeach()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# Links the bundle's bytes into each of the further arguments, which may then include NAME_bundle.h.
function(_kerf_embed_bundle name work bundle)
  # The source is both C and C++, since a project may have only one of the two.
  set(source ${work}/${name}_bundle.c)
  if(CMAKE_CXX_COMPILER_LOADED)
    set(source ${work}/${name}_bundle.cpp)
  endif()
  string(REPLACE "\"" [[\\\"]] escaped_path "${bundle}")
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/bundle/bytes.c.in ${source} @ONLY)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/bundle/bytes.h.in ${work}/include/${name}_bundle.h @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${bundle})
  add_library(${name}_bytes OBJECT EXCLUDE_FROM_ALL ${source})
  # Link-time optimisation would put off reading the file, and so hide from the build that it has changed.
  target_compile_options(${name}_bytes PRIVATE -fno-lto)
  add_dependencies(${name}_bytes ${name})
  foreach(target IN LISTS ARGN)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}_bytes>)
    target_include_directories(${target} PRIVATE ${work}/include)
  endforeach()
endfunction()
