# Builds kerf inside another project: by FetchContent from a git URL, and then by add_subdirectory.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
need(git)
make_scratch()

# A repository of the tree as it is now, which need not be committed, or under git at all.
run(git init --quiet --bare --initial-branch=main kerf.git)
file(RELATIVE_PATH build_in_source ${SOURCE_DIR} ${BUILD_DIR})
file(WRITE ${scratch}/kerf.git/info/exclude "/${build_in_source}/\n")
set(git git --git-dir=${scratch}/kerf.git --work-tree=${SOURCE_DIR} -c user.name=test -c user.email=
        -c commit.gpgSign=false)
run(${git} add --all)
run(${git} commit --quiet --message "The tree under test")

set(ENV{CMAKE_CXX_COMPILER_LAUNCHER} "${CMAKE_CURRENT_LIST_DIR}/reuse_objects;${BUILD_DIR}")
consume(-DKERF_URL=file://${scratch}/kerf.git -DKERF_CUDA_INCLUDE_DIR=${CUDA_INCLUDE_DIR} -DKERF_ONNX=OFF
        -DKERF_LLVM_CONFIG=${LLVM_CONFIG} -DCMAKE_CXX_FLAGS=${sanitize} -DCMAKE_C_FLAGS=${sanitize})
# The same folders again, so that nothing is compiled twice.
consume(-UKERF_URL -DKERF_FOLDER=${scratch}/build/_deps/kerf-src)

# The host's build stays its own.
file(GLOB intruders ${scratch}/build/CPack* ${scratch}/build/compile_commands.json ${scratch}/build/_deps/kerf-build/bin)
file(STRINGS ${scratch}/build/CMakeCache.txt build_type REGEX "^CMAKE_BUILD_TYPE:STRING=.")
run(${CMAKE_COMMAND} --install build --prefix prefix)
if(intruders OR build_type OR EXISTS ${scratch}/prefix)
  message(FATAL_ERROR "kerf changed the build or the installation of its host: ${intruders} ${build_type}")
endif()
file(REMOVE_RECURSE ${scratch})
