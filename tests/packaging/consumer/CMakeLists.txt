# A small project that uses kerf, in each of the three ways to get it.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

if(KERF_URL)
  include(FetchContent)
  FetchContent_Declare(kerf GIT_REPOSITORY ${KERF_URL} GIT_TAG main)
  FetchContent_MakeAvailable(kerf)
elseif(KERF_FOLDER)
  add_subdirectory(${KERF_FOLDER} _deps/kerf-build)
else()
  find_package(kerf 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE kerf::kerf)

add_executable(c_consumer main.c)
target_link_libraries(c_consumer PRIVATE kerf::kerf)

if(TARGET kerf::onnx)
  add_executable(onnx_consumer onnx.cpp)
  target_link_libraries(onnx_consumer PRIVATE kerf::onnx)
endif()
