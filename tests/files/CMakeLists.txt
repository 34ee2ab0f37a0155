file(GLOB sources CONFIGURE_DEPENDS *.cpp ../fuzz/random_*.cpp ../fuzz/trial.cpp)
kerf_test_program(kerf-file-tests ${sources})
