# A relocatable prefix: the libraries, their headers, the programs, a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)

# Builds all of the component `kerf`, which is everything but the examples and the benchmark.
add_custom_target(kerf-product)
add_dependencies(kerf-product kerf kerf-command)

set_target_properties(kerf-command PROPERTIES EXPORT_NAME command)
install(TARGETS kerf kerf-command EXPORT kerf)
install(DIRECTORY support/include/kerf dsl/include/kerf runtime/include/kerf TYPE INCLUDE)
install(FILES ${KERF_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/kerf/third_party)
if(TARGET kerf_onnx)
  add_dependencies(kerf-product kerf_onnx)
  install(TARGETS kerf_onnx EXPORT kerf)
  install(DIRECTORY importer/include/kerf TYPE INCLUDE)
endif()
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The dependencies are inside the libraries, so the package looks for none.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kerf)
install(EXPORT kerf NAMESPACE kerf:: FILE kerfTargets.cmake DESTINATION ${package_dir})
# Source that was written for an earlier release still builds, though the soname may differ.
write_basic_package_version_file(kerfConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/kerfConfig.cmake cmake/kerfAddBundle.cmake ${PROJECT_BINARY_DIR}/kerfConfigVersion.cmake
        DESTINATION ${package_dir})
install(DIRECTORY cmake/bundle DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/kerf.pc.in kerf.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kerf.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(KERF_BUILD_PROGRAMS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${kerf_examples} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS kerf-bench ${kerf_examples} COMPONENT examples)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
