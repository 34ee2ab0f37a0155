function(kerf_example target source)
  add_executable(${target} ${source})
  kerf_configure(${target})
  target_link_libraries(${target} PRIVATE kerf::kerf ${ARGN})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# Tests a command, whose last argument will be the device, on the emulator and on a GPU.
function(kerf_example_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;PROPERTIES")
  if(NOT KERF_BUILD_TESTS)
    return()
  endif()
  foreach(device IN ITEMS emulator cuda)
    # A folder for each device, since an example may write a file.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${device})
    add_test(NAME example.${name}.${device} COMMAND ${test_COMMAND} ${device}
             WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${device})
    set_tests_properties(example.${name}.${device} PROPERTIES LABELS examples SKIP_RETURN_CODE 77 ${test_PROPERTIES})
  endforeach()
endfunction()

foreach(name IN ITEMS adamw decode demo graph_network group_by nerf ray_sampling recommender recurrences)
  string(REPLACE _ - target kerf-example-${name})
  kerf_example(${target} ${name}.cpp)
  kerf_example_tests(${name} COMMAND ${target})
  list(APPEND targets ${target})
endforeach()

target_link_libraries(kerf-example-decode PRIVATE ${CMAKE_DL_LIBS})
add_custom_target(kerf-examples DEPENDS ${targets})
set(kerf_examples ${targets} PARENT_SCOPE)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  kerf_example(kerf-example-mpi-scan mpi_scan.cpp MPI::MPI_CXX)
  # Open MPI must be told to run as root, to run more ranks than there are cores, and to stay on this machine.
  set(open_mpi OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
               PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
               OMPI_MCA_plm=^rsh OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo)
  kerf_example_tests(mpi_scan
                     COMMAND ${CMAKE_COMMAND} -E env ${open_mpi} ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0
                             ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:kerf-example-mpi-scan>
                     PROPERTIES PASS_REGULAR_EXPRESSION "4 ranks match one process.* compiled 0 kernels" TIMEOUT 300)
endif()

kerf_example(kerf-example-export pytorch/export.cpp)
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
# A sanitized library cannot be loaded into a plain Python.
if(KERF_BUILD_TESTS AND Python3_FOUND AND NOT KERF_SANITIZE)
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/ragged.kerf)
  add_test(NAME example.export COMMAND kerf-example-export ${bundle})
  set_tests_properties(example.export PROPERTIES LABELS examples FIXTURES_SETUP bundle)
  kerf_example_tests(pytorch
                     COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/pytorch/client.py
                             --library $<TARGET_FILE:kerf> ${bundle}
                     PROPERTIES FIXTURES_REQUIRED bundle)
endif()
