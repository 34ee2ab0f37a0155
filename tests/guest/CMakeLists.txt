# What kerf asks of the driver. These tests link the mock driver, so they are a program of their own.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp heap.cpp host.cpp)
# scripts/setup gets it.
find_path(KERF_OLDEST_NVRTC_DIR libnvrtc.so.12 PATHS ${PROJECT_SOURCE_DIR}/.deps/oldest-nvrtc NO_DEFAULT_PATH)
if(KERF_OLDEST_NVRTC_DIR)
  set_source_files_properties(oldest_nvrtc_test.cpp PROPERTIES
                              COMPILE_DEFINITIONS KERF_OLDEST_NVRTC_DIR="${KERF_OLDEST_NVRTC_DIR}")
else()
  list(FILTER sources EXCLUDE REGEX "/oldest_nvrtc_test[.]cpp$")
endif()
kerf_test_program(kerf-guest-tests ${sources})
target_link_libraries(kerf-guest-tests PRIVATE kerf_mock_cuda)
target_compile_definitions(kerf-guest-tests PRIVATE KERF_MOCK_CUDA="$<TARGET_FILE:kerf_mock_cuda>")
add_dependencies(kerf-guest-tests kerf_failing_nvrtc)
target_compile_definitions(kerf-guest-tests PRIVATE KERF_FAILING_NVRTC="$<TARGET_FILE:kerf_failing_nvrtc>")

# A sanitized library cannot be loaded into a plain program.
if(NOT KERF_SANITIZE)
  add_executable(kerf-plugin-host plugin_host.cpp)
  kerf_configure(kerf-plugin-host)
  target_include_directories(kerf-plugin-host PRIVATE $<TARGET_PROPERTY:kerf,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_options(kerf-plugin-host PRIVATE -fno-exceptions)
  target_link_libraries(kerf-plugin-host PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(kerf-plugin-host kerf)
  add_test(NAME guest/plugin_host
           COMMAND kerf-plugin-host $<TARGET_FILE:kerf> ${CMAKE_CURRENT_SOURCE_DIR}/top_k_of_logs.json)
endif()

add_executable(kerf-host-time host_time.cpp)
kerf_configure(kerf-host-time)
target_link_libraries(kerf-host-time PRIVATE kerf_internals)
set_target_properties(kerf-host-time PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_test(NAME guest/host_time COMMAND kerf-host-time)
set_tests_properties(guest/host_time PROPERTIES
                     ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:kerf_mock_cuda>)

# `kerf doctor` says why a driver or a GPU cannot be used.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/libcuda.so.1 "")
add_test(NAME guest/doctor_on_a_broken_driver COMMAND kerf-command doctor)
set_tests_properties(guest/doctor_on_a_broken_driver PROPERTIES
                     ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/broken
                     PASS_REGULAR_EXPRESSION "Driver: unusable: the NVIDIA driver cannot be loaded")
add_test(NAME guest/doctor_on_an_old_gpu COMMAND kerf-command doctor)
set_tests_properties(guest/doctor_on_an_old_gpu PROPERTIES
                     ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:kerf_mock_cuda>;MOCK_CUDA_ARCH=70"
                     PASS_REGULAR_EXPRESSION "unusable: it is sm_70, and kerf needs sm_75 or later")

if(TARGET kerf-bench)
  add_test(NAME guest/bench COMMAND ${CMAKE_COMMAND} -DBENCH=$<TARGET_FILE:kerf-bench>
           -DCOMPARE=${PROJECT_SOURCE_DIR}/bench/compare.py -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/bench
           -P ${CMAKE_CURRENT_SOURCE_DIR}/bench.cmake)
  set_tests_properties(guest/bench PROPERTIES
                       ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:kerf_mock_cuda>)
endif()
