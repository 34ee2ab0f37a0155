# Each test uses kerf as another project would, from a folder outside the checkout.
if(TARGET kerf_onnx)
  set(onnx ON)
endif()
file(CONFIGURE OUTPUT settings.cmake @ONLY CONTENT [=[
set(SOURCE_DIR [[@PROJECT_SOURCE_DIR@]])
set(BUILD_DIR [[@PROJECT_BINARY_DIR@]])
set(VERSION [[@PROJECT_VERSION@]])
set(GENERATOR [[@CMAKE_GENERATOR@]])
set(COMPILER [[@CMAKE_CXX_COMPILER@]])
set(LAUNCHER [[@CMAKE_CXX_COMPILER_LAUNCHER@]])
set(NM [[@CMAKE_NM@]])
set(SANITIZE [[@KERF_SANITIZE@]])
set(LIBDIR [[@CMAKE_INSTALL_LIBDIR@]])
set(BINDIR [[@CMAKE_INSTALL_BINDIR@]])
set(PROGRAMS [[@KERF_BUILD_PROGRAMS@]])
set(ONNX [[@onnx@]])
set(CUDA_INCLUDE_DIR [[@KERF_CUDA_INCLUDE_DIR@]])
set(LLVM_CONFIG [[@KERF_LLVM_CONFIG@]])
]=])

foreach(name IN ITEMS install tarball deb source)
  add_test(NAME packaging/${name} COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake)
  set_tests_properties(packaging/${name} PROPERTIES LABELS packaging SKIP_REGULAR_EXPRESSION "Skipped: ")
endforeach()
# Installing writes a manifest into the build folder.
set_tests_properties(packaging/install packaging/tarball packaging/deb PROPERTIES RESOURCE_LOCK manifest)
# It is the longest of all tests, so it starts first.
set_tests_properties(packaging/source PROPERTIES COST 1000)
