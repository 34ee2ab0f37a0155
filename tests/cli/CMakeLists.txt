if(NOT TARGET kerf-command)
  return()
endif()

# Most tests start the real command. Those that count driver calls run it within, on the mock driver.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT TARGET kerf_onnx_internals)
  list(FILTER sources EXCLUDE REGEX "/onnx_test[.]cpp$")
else()
  list(APPEND sources ${PROJECT_SOURCE_DIR}/tests/importer/model_builder.cpp)
endif()
kerf_test_program(kerf-cli-tests ${sources} ${PROJECT_SOURCE_DIR}/cli/onnx/absent.cpp)
target_link_libraries(kerf-cli-tests PRIVATE kerf_cli kerf_mock_cuda)
if(TARGET kerf_onnx_internals)
  target_link_libraries(kerf-cli-tests PRIVATE kerf_onnx_schema ${KERF_PROTOBUF_LITE})
endif()
add_dependencies(kerf-cli-tests kerf-command)
target_compile_definitions(kerf-cli-tests PRIVATE KERF_COMMAND="$<TARGET_FILE:kerf-command>"
                           KERF_MOCK_DRIVER_DIR="$<TARGET_FILE_DIR:kerf_mock_cuda>")
target_compile_definitions(kerf-cli-tests PRIVATE KERF_ONNX_NODE_CASES="${KERF_ONNX_NODE_CASES}"
                           KERF_CLI_TEST_FILES="${CMAKE_CURRENT_SOURCE_DIR}/files")

# GPU containers put their driver in LD_LIBRARY_PATH. This one cannot load, so the mock must win.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/other_driver/libcuda.so.1 "")
add_test(NAME cli/beside_another_driver COMMAND kerf-cli-tests --count)
set_tests_properties(cli/beside_another_driver PROPERTIES
                     ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}/other_driver)
