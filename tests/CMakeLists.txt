find_package(doctest REQUIRED)

# What every test program links.
file(GLOB harness CONFIGURE_DEPENDS harness/*.cpp)
list(FILTER harness EXCLUDE REGEX "_test[.]cpp$")
add_library(kerf_harness OBJECT ${harness})
kerf_configure(kerf_harness)
kerf_batch(kerf_harness)
target_link_libraries(kerf_harness PUBLIC kerf_runtime doctest::doctest)
target_include_directories(kerf_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(kerf_harness PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(harness/doctest.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(harness/process.cpp PROPERTIES COMPILE_DEFINITIONS KERF_REPOSITORY="${PROJECT_SOURCE_DIR}")

# Test code is not optimised: it spends its time in the library, so that would only slow the build.
function(kerf_test_library target)
  add_library(${target} OBJECT ${ARGN})
  kerf_configure(${target})
  kerf_batch(${target})
  target_link_libraries(${target} PUBLIC kerf_harness)
  target_compile_options(${target} PRIVATE -O0)
endfunction()

kerf_test_library(kerf_test_main main.cpp)
file(GLOB generators CONFIGURE_DEPENDS fuzz/*.cpp)
list(FILTER generators EXCLUDE REGEX "_test[.]cpp$")
kerf_test_library(kerf_random_graphs ${generators})

# A test program of these files, with one CTest entry for each *_test.cpp, so that `ctest -j` has work
# for every core.
function(kerf_test_program target)
  add_executable(${target} ${ARGN})
  kerf_configure(${target})
  # The linker keeps the first copy of each template, so kerf's optimised objects come first.
  target_link_libraries(${target} PRIVATE kerf_runtime kerf_codegen kerf_dsl kerf_support kerf_harness kerf_test_main)
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                        UNITY_BUILD ${KERF_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  foreach(file IN LISTS ARGN)
    file(RELATIVE_PATH entry ${PROJECT_SOURCE_DIR}/tests ${file})
    # Each folder is a batch. The manual's blocks are compiled alone, as a reader would compile them.
    if(NOT entry MATCHES "manual_test" AND entry MATCHES "^([a-z_]+)/")
      set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    endif()
    if(entry MATCHES "^(.*)_test[.]cpp$")
      add_test(NAME ${CMAKE_MATCH_1} COMMAND ${target} --source-file=*tests/${entry})
      set_tests_properties(${CMAKE_MATCH_1} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
    endif()
  endforeach()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp dsl/*.cpp codegen/*.cpp runtime/*.cpp fuzz/*_test.cpp manual/*.cpp
     harness/*_test.cpp)
kerf_test_program(kerf-tests ${sources})
target_link_libraries(kerf-tests PRIVATE kerf_random_graphs)

add_subdirectory(oracle)
add_subdirectory(mock_cuda)
add_subdirectory(guest)
add_subdirectory(files)
add_subdirectory(importer)
if(KERF_INSTALL AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()
add_subdirectory(cli)
add_subdirectory(manual)
add_subdirectory(torch)
add_subdirectory(readers)
add_subdirectory(kernel_dump)
