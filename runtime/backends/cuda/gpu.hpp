// The cuda device. It works in each GPU's primary context, which it shares with the CUDA runtime.
#pragma once
#include "runtime/backends/backend.hpp"

struct CUctx_st;

namespace kerf::runtime {

Backend& gpu_backend(int ordinal);
CUctx_st* primary_context(int ordinal);
int gpu_count();

}  // namespace kerf::runtime
