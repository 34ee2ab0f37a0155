file(GLOB sources CONFIGURE_DEPENDS *.cpp)
kerf_test_program(kerf-file-tests ${sources})
target_link_libraries(kerf-file-tests PRIVATE kerf_random_graphs)
