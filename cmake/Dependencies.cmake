# Everything here is linked statically or is header-only, so that the built programs need only
# the C++ runtime. NVRTC and the CUDA driver are opened at run time.
find_package(Threads REQUIRED)

# Only its headers are used: support/fmt.cpp compiles the rest. The macro keeps fmt::format in <fmt/core.h>.
find_package(fmt REQUIRED)
add_library(kerf_fmt INTERFACE)
target_include_directories(kerf_fmt SYSTEM INTERFACE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(kerf_fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)

find_path(KERF_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

find_library(KERF_BOOST_CONTEXT NAMES libboost_context.a REQUIRED)
find_path(KERF_BOOST_INCLUDE_DIR boost/context/fiber.hpp REQUIRED)

# .deps/cuda is where scripts/setup puts NVRTC on a machine without the toolkit.
find_path(KERF_CUDA_INCLUDE_DIR NAMES nvrtc.h
          HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ${PROJECT_SOURCE_DIR}/.deps/cuda
                ENV CUDA_HOME ENV CUDA_PATH
          PATHS /usr/local/cuda
          PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
if(EXISTS ${KERF_CUDA_INCLUDE_DIR}/cuda.h)
  file(STRINGS ${KERF_CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()
if(NOT cuda_version GREATER_EQUAL 12040)
  unset(KERF_CUDA_INCLUDE_DIR CACHE)
  message(FATAL_ERROR "kerf needs nvrtc.h and cuda.h of CUDA 12.4 or later. Run scripts/setup, or install the "
                      "CUDA Toolkit and pass -DCUDAToolkit_ROOT=DIR.")
endif()

# llvm-config, not LLVM's CMake package: that one fails unless every LLVM component is installed.
find_program(KERF_LLVM_CONFIG NAMES llvm-config REQUIRED)
function(kerf_ask_llvm result)
  execute_process(COMMAND ${KERF_LLVM_CONFIG} --link-static ${ARGN} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${result} ${answer} PARENT_SCOPE)
endfunction()
kerf_ask_llvm(llvm_include_dir --includedir)
kerf_ask_llvm(llvm_libraries --libfiles support)
add_library(kerf_llvm INTERFACE)
target_include_directories(kerf_llvm SYSTEM INTERFACE ${llvm_include_dir})
target_link_libraries(kerf_llvm INTERFACE ${llvm_libraries} Threads::Threads ${CMAKE_DL_LIBS})
# Older releases of LLVM Support ask terminfo whether a terminal has colours.
find_library(KERF_TINFO NAMES tinfo)
if(KERF_TINFO)
  target_link_libraries(kerf_llvm INTERFACE ${KERF_TINFO})
endif()
