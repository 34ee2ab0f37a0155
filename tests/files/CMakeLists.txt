file(GLOB sources CONFIGURE_DEPENDS *.cpp ../fuzz/random_*.cpp ../fuzz/trial.cpp)
kerf_test_program(kerf-file-tests ${sources})
add_dependencies(kerf-file-tests kerf_failing_nvrtc)
target_compile_definitions(kerf-file-tests PRIVATE KERF_FAILING_NVRTC="$<TARGET_FILE:kerf_failing_nvrtc>")
