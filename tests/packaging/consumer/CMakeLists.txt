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

set(ARCHS sm_80 sm_90 CACHE STRING "Of the bundle `scaled`")
add_executable(embedded embedded.cpp)
target_link_libraries(embedded PRIVATE kerf::kerf)
kerf_add_bundle(scaled scaled.cpp ARCHS ${ARCHS} EMBED embedded
                PROFILE MIN x:1 OPT x:4 MAX x:8 PROFILE MIN x:9 OPT x:99 MAX x:999)

add_executable(c_embedded embedded.c)
target_link_libraries(c_embedded PRIVATE kerf::kerf)
kerf_add_bundle(from_file negated.json ARCHS sm_90 FLAGS --set=n:5 EMBED c_embedded)

if(WITH_TESTS)
  find_package(doctest REQUIRED)
  add_executable(scaled_test scaled_test.cpp scaled.cpp)
  target_link_libraries(scaled_test PRIVATE kerf::kerf doctest::doctest)
endif()

if(ONNX_MODEL)
  kerf_add_bundle(from_onnx ${ONNX_MODEL} ARCHS sm_90)
endif()
