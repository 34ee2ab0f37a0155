# Each test uses kerf as another project would, from a folder outside the checkout.
if(TARGET kerf_onnx)
  set(onnx ON)
  set(onnx_model ${KERF_ONNX_NODE_CASES}/test_softmax_example/model.onnx)
endif()
file(CONFIGURE OUTPUT settings.cmake @ONLY CONTENT [=[
set(SOURCE_DIR [[@PROJECT_SOURCE_DIR@]])
set(BUILD_DIR [[@PROJECT_BINARY_DIR@]])
set(VERSION [[@PROJECT_VERSION@]])
set(GENERATOR [[@CMAKE_GENERATOR@]])
set(COMPILER [[@CMAKE_CXX_COMPILER@]])
set(NM [[@CMAKE_NM@]])
set(SANITIZE [[@KERF_SANITIZE@]])
set(LIBDIR [[@CMAKE_INSTALL_LIBDIR@]])
set(BINDIR [[@CMAKE_INSTALL_BINDIR@]])
set(PROGRAMS [[@KERF_BUILD_PROGRAMS@]])
set(UNITY_BUILD [[@KERF_UNITY_BUILD@]])
set(ONNX [[@onnx@]])
set(ONNX_MODEL [[@onnx_model@]])
set(CUDA_INCLUDE_DIR [[@KERF_CUDA_INCLUDE_DIR@]])
set(LLVM_CONFIG [[@KERF_LLVM_CONFIG@]])
]=])

foreach(name IN ITEMS install tarball deb source first_steps)
  add_test(NAME packaging/${name} COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake)
  set_tests_properties(packaging/${name} PROPERTIES LABELS packaging SKIP_REGULAR_EXPRESSION "Skipped: ")
endforeach()
# Installing writes a manifest into the build folder.
set_tests_properties(packaging/install packaging/tarball packaging/deb PROPERTIES RESOURCE_LOCK manifest)

# For the linter, the headers that kerf_add_bundle writes in the consumer and in the tutorial's project.
foreach(name IN ITEMS scaled from_file pooling)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/bundle/bytes.h.in include/${name}_bundle.h @ONLY)
endforeach()
