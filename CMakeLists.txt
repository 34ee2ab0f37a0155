cmake_minimum_required(VERSION 3.22)

# The host code mostly plans and launches kernels: -O3 would only make it slower to build.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Compiler flags of a Release build")
endif()
set(version_header ${CMAKE_CURRENT_SOURCE_DIR}/support/include/kerf/version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} version REGEX "^#define KERF_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(kerf VERSION ${version} LANGUAGES CXX DESCRIPTION "A JIT engine for memory-bound GPU work")

option(KERF_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KERF_BUILD_PROGRAMS "Build the examples and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(KERF_INSTALL "Add the rules that install kerf" ${PROJECT_IS_TOP_LEVEL})
option(KERF_WERROR "Treat compiler warnings as errors" OFF)
# Headers take most of a file's time. A compiler cache, though, does better with single files.
string(COMPARE EQUAL "${CMAKE_CXX_COMPILER_LAUNCHER}" "" has_no_launcher)
option(KERF_UNITY_BUILD "Compile files in batches" ${has_no_launcher})
set(KERF_SANITIZE "" CACHE STRING "Sanitizers for the host code and the emulated kernels, e.g. address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
# Before 1.0, each minor release may change the ABI.
string(REGEX MATCH "^0[.][0-9]+|^[0-9]+" kerf_abi_version ${PROJECT_VERSION})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME kerf)
include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(support)
add_subdirectory(dsl)
add_subdirectory(codegen)
add_subdirectory(runtime)

# What users link. It exports the public API and nothing of LLVM, since a host often holds another one.
add_library(kerf SHARED)
add_library(kerf::kerf ALIAS kerf)
kerf_configure(kerf)
target_link_libraries(kerf PRIVATE kerf_runtime kerf_codegen kerf_dsl kerf_support)
target_link_options(kerf PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
# It holds GPU contexts and code for as long as the process lives, so dlclose must leave it in place.
target_link_options(kerf PRIVATE LINKER:-z,nodelete)
target_include_directories(kerf INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/support/include>
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/dsl/include>
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(kerf SYSTEM INTERFACE $<BUILD_INTERFACE:${KERF_DLPACK_INCLUDE_DIR}>)
set_target_properties(kerf PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${kerf_abi_version})

# The same code with its internals in reach, for the tests and the benchmark, which so need no other file.
add_library(kerf_internals INTERFACE)
target_link_libraries(kerf_internals INTERFACE kerf_runtime $<TARGET_OBJECTS:kerf_runtime>
                      $<TARGET_OBJECTS:kerf_codegen> $<TARGET_OBJECTS:kerf_dsl> $<TARGET_OBJECTS:kerf_support>)

add_subdirectory(importer)
if(KERF_BUILD_TESTS)
  enable_testing()
endif()
# Within another project, the command is built only if kerf_add_bundle needs it.
if(KERF_BUILD_PROGRAMS OR KERF_INSTALL)
  add_subdirectory(cli)
else()
  add_subdirectory(cli EXCLUDE_FROM_ALL)
endif()
add_executable(kerf::command ALIAS kerf-command)
include(cmake/kerfAddBundle.cmake)

if(KERF_BUILD_PROGRAMS)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
if(KERF_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(KERF_INSTALL)
  include(cmake/Install.cmake)
endif()
