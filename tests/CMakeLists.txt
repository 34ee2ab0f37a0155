find_package(doctest REQUIRED)

# The harness and `main`, for every test program.
file(GLOB support CONFIGURE_DEPENDS main.cpp support/*.cpp)
list(FILTER support EXCLUDE REGEX "_test[.]cpp$")
add_library(kerf_test_support OBJECT ${support})
kerf_configure(kerf_test_support)
target_link_libraries(kerf_test_support PUBLIC kerf_runtime doctest::doctest)
target_include_directories(kerf_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(kerf_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(support/process.cpp PROPERTIES COMPILE_DEFINITIONS KERF_REPOSITORY="${PROJECT_SOURCE_DIR}")

# A test program of these files, with one CTest entry for each *_test.cpp, so that `ctest -j` has work
# for every core.
function(kerf_test_program target)
  add_executable(${target} ${ARGN})
  kerf_configure(${target})
  target_link_libraries(${target} PRIVATE kerf_test_support kerf_internals)
  # Test cases spend their time in the library and the harness, so optimising them only slows the build.
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  foreach(file IN LISTS ARGN)
    file(RELATIVE_PATH entry ${PROJECT_SOURCE_DIR}/tests ${file})
    if(entry MATCHES "^(.*)_test[.]cpp$")
      add_test(NAME ${CMAKE_MATCH_1} COMMAND ${target} --source-file=*tests/${entry})
      set_tests_properties(${CMAKE_MATCH_1} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
    endif()
  endforeach()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS dsl/*.cpp codegen/*.cpp runtime/*.cpp fuzz/*.cpp manual/*.cpp support/*_test.cpp)
kerf_test_program(kerf-tests ${sources})

add_subdirectory(mock_cuda)
add_subdirectory(guest)
add_subdirectory(files)
if(KERF_INSTALL AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()
add_subdirectory(importer)
add_subdirectory(cli)
add_subdirectory(manual)
add_subdirectory(readers)
