# A stand-in for libcuda.so.1. Link it, or put its folder in LD_LIBRARY_PATH, and kerf sees two GPUs.
add_library(kerf_mock_cuda SHARED calls.cpp devices.cpp nvtx.cpp streams.cpp)
kerf_configure(kerf_mock_cuda)
kerf_batch(kerf_mock_cuda)
target_include_directories(kerf_mock_cuda SYSTEM PUBLIC ${KERF_CUDA_INCLUDE_DIR})
target_link_libraries(kerf_mock_cuda PRIVATE Threads::Threads)
set_target_properties(kerf_mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default)
# An RPATH, unlike a RUNPATH, wins over a real driver in LD_LIBRARY_PATH.
target_link_options(kerf_mock_cuda INTERFACE LINKER:--disable-new-dtags)

# The real library, on which it depends, supplies the functions that it leaves out.
add_library(kerf_failing_nvrtc MODULE failing_nvrtc.cpp)
kerf_configure(kerf_failing_nvrtc)
target_include_directories(kerf_failing_nvrtc SYSTEM PRIVATE ${KERF_CUDA_INCLUDE_DIR})
target_link_libraries(kerf_failing_nvrtc PRIVATE -Wl,--no-as-needed ${KERF_NVRTC_AT_BUILD} ${CMAKE_DL_LIBS})
set_target_properties(kerf_failing_nvrtc PROPERTIES CXX_VISIBILITY_PRESET default)
