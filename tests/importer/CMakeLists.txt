if(NOT TARGET kerf_onnx)
  return()
endif()

find_path(KERF_ONNX_NODE_CASES test_abs/model.onnx PATHS /usr/share/libonnx-testdata/data/node)
if(NOT KERF_ONNX_NODE_CASES)
  message(FATAL_ERROR "The ONNX tests need libonnx-testdata. Install it, or pass -DKERF_ONNX=OFF.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
kerf_test_program(kerf-onnx-tests ${sources})
target_link_libraries(kerf-onnx-tests PRIVATE kerf_onnx_internals)
target_compile_definitions(kerf-onnx-tests PRIVATE KERF_ONNX_NODE_CASES="${KERF_ONNX_NODE_CASES}")

# The shared libraries, as a user links them.
add_executable(kerf-onnx-user user/main.cpp)
kerf_configure(kerf-onnx-user)
target_link_libraries(kerf-onnx-user PRIVATE kerf::onnx)
add_test(NAME importer/user COMMAND kerf-onnx-user ${KERF_ONNX_NODE_CASES})
