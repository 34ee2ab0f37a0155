if(NOT TARGET kerf-command)
  return()
endif()

# Most tests start the real command. Those that count driver calls run it within, on the mock driver.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT TARGET kerf_onnx_internals)
  list(FILTER sources EXCLUDE REGEX "/onnx_test[.]cpp$")
endif()
kerf_test_program(kerf-cli-tests ${sources} ${PROJECT_SOURCE_DIR}/cli/onnx/absent.cpp)
target_link_libraries(kerf-cli-tests PRIVATE kerf_cli kerf_mock_cuda)
add_dependencies(kerf-cli-tests kerf-command)
target_compile_definitions(kerf-cli-tests PRIVATE KERF_COMMAND="$<TARGET_FILE:kerf-command>"
                           KERF_MOCK_DRIVER_DIR="$<TARGET_FILE_DIR:kerf_mock_cuda>")
target_compile_definitions(kerf-cli-tests PRIVATE KERF_ONNX_NODE_CASES="${KERF_ONNX_NODE_CASES}")
