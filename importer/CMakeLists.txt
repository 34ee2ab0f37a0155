# ONNX import, which is built where protobuf and ONNX's schema are found. The core knows nothing of it.
find_package(Protobuf QUIET)
find_file(KERF_ONNX_SCHEMA onnx/onnx.proto)
set(found OFF)
if(Protobuf_FOUND AND Protobuf_PROTOC_EXECUTABLE AND KERF_ONNX_SCHEMA)
  set(found ON)
endif()
set(KERF_ONNX AUTO CACHE STRING "Build the ONNX import: ON, OFF, or AUTO for where its packages are found")
set(packages "libonnx-dev, libprotobuf-dev and protobuf-compiler")
if(NOT KERF_ONNX)
  return()
elseif(NOT found AND KERF_ONNX STREQUAL AUTO)
  message(STATUS "kerf::onnx is left out: it needs ${packages}")
  return()
elseif(NOT found)
  message(FATAL_ERROR "KERF_ONNX needs ${packages}")
endif()

# ONNX's own library would bring the full protobuf runtime, whose registry clashes with a host's copy of ONNX.
# The classes are generated while configuring, so that the linter finds them without a build.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
cmake_path(GET KERF_ONNX_SCHEMA PARENT_PATH schema_dir)
file(MAKE_DIRECTORY ${generated}/draft)
execute_process(COMMAND ${Protobuf_PROTOC_EXECUTABLE} --proto_path=${schema_dir} --cpp_out=lite:${generated}/draft
                        onnx.proto COMMAND_ERROR_IS_FATAL ANY)
configure_file(${generated}/draft/onnx.pb.h ${generated} COPYONLY)
configure_file(${generated}/draft/onnx.pb.cc ${generated} COPYONLY)
add_library(kerf_onnx_schema OBJECT ${generated}/onnx.pb.cc)
kerf_configure(kerf_onnx_schema)
target_compile_options(kerf_onnx_schema PRIVATE -w -O1)
target_include_directories(kerf_onnx_schema SYSTEM PUBLIC ${generated} ${Protobuf_INCLUDE_DIRS})

kerf_layer(importer)
target_link_libraries(kerf_importer PUBLIC kerf_dsl kerf_onnx_schema)
target_include_directories(kerf_importer PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)

# What users link. The importer works on the inside of graphs, which libkerf does not export, so this library
# has a hidden copy of that layer. The layer keeps no state between calls.
add_library(kerf_onnx SHARED)
add_library(kerf::onnx ALIAS kerf_onnx)
kerf_configure(kerf_onnx)
target_link_libraries(kerf_onnx PUBLIC kerf PRIVATE kerf_importer kerf_onnx_schema kerf_dsl kerf_support
                      protobuf::libprotobuf-lite)
target_link_options(kerf_onnx PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(kerf_onnx INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(kerf_onnx PROPERTIES EXPORT_NAME onnx VERSION ${PROJECT_VERSION}
                      SOVERSION ${kerf_abi_version} INSTALL_RPATH $ORIGIN)

# For programs in this tree, beside kerf_internals. Debian's static protobuf suits programs, but not libraries.
find_library(KERF_PROTOBUF_LITE NAMES libprotobuf-lite.a protobuf-lite REQUIRED)
add_library(kerf_onnx_internals INTERFACE)
target_link_libraries(kerf_onnx_internals INTERFACE kerf_importer $<TARGET_OBJECTS:kerf_importer>
                      $<TARGET_OBJECTS:kerf_onnx_schema> ${KERF_PROTOBUF_LITE})
