file(GLOB sources CONFIGURE_DEPENDS *.cpp ../fuzz/random_*.cpp ../fuzz/trial.cpp)
kerf_test_program(kerf-file-tests ${sources})
target_compile_definitions(kerf-file-tests PRIVATE KERF_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
