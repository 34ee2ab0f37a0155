file(GLOB sources CONFIGURE_DEPENDS *.cpp)
kerf_test_program(kerf-oracle-tests ${sources})
