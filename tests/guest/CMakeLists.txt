# What kerf asks of the driver. These tests link the mock driver, so they are a program of their own.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp heap.cpp host.cpp)
kerf_test_program(kerf-guest-tests ${sources})
target_link_libraries(kerf-guest-tests PRIVATE kerf_mock_cuda)
target_compile_definitions(kerf-guest-tests PRIVATE KERF_MOCK_CUDA="$<TARGET_FILE:kerf_mock_cuda>")

add_executable(kerf-host-time host_time.cpp)
kerf_configure(kerf-host-time)
target_link_libraries(kerf-host-time PRIVATE kerf_internals)
set_target_properties(kerf-host-time PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_test(NAME guest/host_time COMMAND kerf-host-time)
set_tests_properties(guest/host_time PROPERTIES
                     ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:kerf_mock_cuda>)

if(TARGET kerf-bench)
  add_test(NAME guest/bench COMMAND ${CMAKE_COMMAND} -DBENCH=$<TARGET_FILE:kerf-bench>
           -DCOMPARE=${PROJECT_SOURCE_DIR}/bench/compare.py -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/bench
           -P ${CMAKE_CURRENT_SOURCE_DIR}/bench.cmake)
  set_tests_properties(guest/bench PROPERTIES
                       ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:kerf_mock_cuda>)
endif()
