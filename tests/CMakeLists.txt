find_package(doctest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(kerf-tests ${sources})
kerf_configure(kerf-tests)
target_link_libraries(kerf-tests PRIVATE kerf_internals doctest::doctest)
target_include_directories(kerf-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(kerf-tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_target_properties(kerf-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Test cases spend their time in the library and the harness, so optimising them only slows the build.
file(GLOB cases main.cpp dsl/*.cpp codegen/*.cpp runtime/*.cpp)
set_source_files_properties(${cases} PROPERTIES COMPILE_OPTIONS -O0)

# One entry for each *_test.cpp and one for the fuzzers, so that `ctest -j` has work for every core.
file(GLOB entries RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     dsl/*_test.cpp codegen/*_test.cpp runtime/*_test.cpp support/*_test.cpp fuzz)
foreach(entry IN LISTS entries)
  string(REPLACE _test.cpp "" name ${entry})
  add_test(NAME ${name} COMMAND kerf-tests --source-file=*tests/${entry}*)
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()
