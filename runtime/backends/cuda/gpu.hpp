// The cuda device. It works in each GPU's primary context, which it shares with the CUDA runtime.
#pragma once
#include "runtime/backends/backend.hpp"

struct CUctx_st;

namespace kerf::runtime {

Backend& gpu_backend(int ordinal);
CUctx_st* primary_context(int ordinal);
int gpu_count();

struct GpuSearch {
  /// The first GPU that works, or null.
  Backend* found = nullptr;
  /// What was wrong with the driver, or with the GPUs that were passed over. Having no GPU is not wrong.
  std::string problem = {};
};
GpuSearch find_working_gpu();

}  // namespace kerf::runtime
