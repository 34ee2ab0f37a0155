# A relocatable prefix: the library, its headers, the programs and a CMake package.
include(CMakePackageConfigHelpers)

install(TARGETS kerf EXPORT kerf)
install(DIRECTORY dsl/include/kerf runtime/include/kerf TYPE INCLUDE)

# The dependencies are inside the library, so the package looks for none.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kerf)
install(EXPORT kerf NAMESPACE kerf:: FILE kerfTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(kerfConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/kerfConfig.cmake ${PROJECT_BINARY_DIR}/kerfConfigVersion.cmake DESTINATION ${package_dir})

if(KERF_BUILD_PROGRAMS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${kerf_examples} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS kerf-bench ${kerf_examples})
endif()

if(KERF_BUILD_TESTS)
  add_test(NAME install
           COMMAND ${CMAKE_COMMAND} -DBUILD_DIR=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
                   -DCOMPILER=${CMAKE_CXX_COMPILER} -DNM=${CMAKE_NM} -DSANITIZE=${KERF_SANITIZE}
                   -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -DBINDIR=${CMAKE_INSTALL_BINDIR}
                   -DPROGRAMS=${KERF_BUILD_PROGRAMS} -P ${PROJECT_SOURCE_DIR}/cmake/TestInstall.cmake)
endif()
