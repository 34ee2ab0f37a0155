# The workloads are a library, since the tests plan them too.
file(GLOB workloads CONFIGURE_DEPENDS workload.cpp *_workloads.cpp)
add_library(kerf_workloads OBJECT ${workloads})
kerf_configure(kerf_workloads)
kerf_batch(kerf_workloads)
target_link_libraries(kerf_workloads PUBLIC kerf_runtime)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${workloads})
add_executable(kerf-bench ${sources})
kerf_configure(kerf-bench)
kerf_batch(kerf-bench)
target_link_libraries(kerf-bench PRIVATE kerf_workloads kerf_internals)
set_target_properties(kerf-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
