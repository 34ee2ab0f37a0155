kerf_layer(runtime)
target_link_libraries(kerf_runtime PUBLIC kerf_codegen ${KERF_BOOST_CONTEXT})
target_include_directories(kerf_runtime SYSTEM PUBLIC ${KERF_CUDA_INCLUDE_DIR} ${KERF_BOOST_INCLUDE_DIR}
                           ${KERF_DLPACK_INCLUDE_DIR})

# The last place in which NVRTC is looked for at run time is beside the headers that kerf was built with.
cmake_path(GET KERF_CUDA_INCLUDE_DIR PARENT_PATH cuda_root)
find_library(nvrtc NAMES libnvrtc.so.13 libnvrtc.so.12 HINTS ${cuda_root} PATH_SUFFIXES lib64 lib NO_CACHE)
cmake_path(GET nvrtc PARENT_PATH nvrtc_folder)
set(KERF_NVRTC_AT_BUILD ${nvrtc} PARENT_SCOPE)
set_source_files_properties(backends/cuda/nvrtc_library.cpp PROPERTIES
                            COMPILE_DEFINITIONS KERF_NVRTC_FOLDER="${nvrtc_folder}")
set_source_files_properties(backends/emulator/host_toolchain.cpp PROPERTIES
                            COMPILE_DEFINITIONS KERF_SANITIZE="${KERF_SANITIZE}")

kerf_embed(kerf_runtime kerf::runtime::emulator_headers runtime/backends/emulator/emulator.hpp
           ${CMAKE_CURRENT_SOURCE_DIR}/backends/emulator/hooks.hpp ${CMAKE_CURRENT_SOURCE_DIR}/backends/emulator/intrinsics.cuh)

# A cached plan serves only the code that made it.
file(GLOB_RECURSE planner_sources CONFIGURE_DEPENDS ../support/*.?pp ../dsl/*.?pp ../codegen/* bundle/* program/*)
set(script ${PROJECT_SOURCE_DIR}/cmake/PlannerHash.cmake)
add_custom_command(OUTPUT kerf_planner_hash.cpp DEPENDS ${planner_sources} ${script} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=kerf_planner_hash.cpp "-DFILES=${planner_sources}" -P ${script})
target_sources(kerf_runtime PRIVATE kerf_planner_hash.cpp)
set_source_files_properties(kerf_planner_hash.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These open the namespace codegen, whose Access would clash with ours in the rest of a batch.
set_source_files_properties(bundle/plan_json.cpp program/executor.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
