# Builds kerf inside another project: by FetchContent from a git URL, and then by add_subdirectory.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
need(git)
make_scratch()
make_repository()

# Generated files are compiled, and one file or batch of each layer, to prove that layer's flags.
set(anew "/kerf_[a-z_]*[.]cpp|/(graph|planner|nvrtc_library)[.]cpp|kerf_(dsl|codegen)[.]dir/Unity/unity_0_")
set(ENV{CMAKE_CXX_COMPILER_LAUNCHER}
    "${CMAKE_CURRENT_LIST_DIR}/reuse_objects;${BUILD_DIR};${scratch}/build/_deps/kerf-build;${anew}")
consume(-DKERF_URL=file://${scratch}/kerf.git -DKERF_CUDA_INCLUDE_DIR=${CUDA_INCLUDE_DIR} -DKERF_ONNX=OFF
        -DKERF_LLVM_CONFIG=${LLVM_CONFIG} -DKERF_UNITY_BUILD=${UNITY_BUILD}
        -DCMAKE_CXX_FLAGS=${sanitize} -DCMAKE_C_FLAGS=${sanitize})
# The same folders again, so that nothing is compiled twice.
consume(-UKERF_URL -DKERF_FOLDER=${scratch}/build/_deps/kerf-src)

# The host's build stays its own.
file(GLOB intruders ${scratch}/build/CPack* ${scratch}/build/compile_commands.json
     ${scratch}/build/_deps/kerf-build/bin/kerf-*)
file(STRINGS ${scratch}/build/CMakeCache.txt build_type REGEX "^CMAKE_BUILD_TYPE:STRING=.")
run(${CMAKE_COMMAND} --install build --prefix prefix)
if(intruders OR build_type OR EXISTS ${scratch}/prefix)
  message(FATAL_ERROR "kerf changed the build or the installation of its host: ${intruders} ${build_type}")
endif()
file(REMOVE_RECURSE ${scratch})
