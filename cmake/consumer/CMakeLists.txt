# The smallest project that uses an installed kerf.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(kerf 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE kerf::kerf)
