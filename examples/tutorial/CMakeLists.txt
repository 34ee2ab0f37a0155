# The project of docs/tutorial.md. Copy this folder to start your own.
cmake_minimum_required(VERSION 3.22)
project(pooling LANGUAGES CXX)

find_package(kerf 0.2 REQUIRED)

add_executable(first_run first_run.cpp pooling.cpp)
target_link_libraries(first_run PRIVATE kerf::kerf)

find_package(doctest REQUIRED)
add_executable(pooling_test pooling_test.cpp pooling.cpp)
target_link_libraries(pooling_test PRIVATE kerf::kerf doctest::doctest)

add_executable(server server.cpp)
target_link_libraries(server PRIVATE kerf::kerf)
kerf_add_bundle(pooling pooling.cpp
                ARCHS sm_80 sm_90
                PROFILE MIN items:0x2 offsets:1 OPT items:100000x2 offsets:1025 MAX items:1000000x2 offsets:4097
                EMBED server)
