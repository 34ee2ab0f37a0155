// NVRTC as a toolchain. Each of these opens it, and throws a CompileError if it is missing.
#pragma once
#include "runtime/backends/backend.hpp"
#include "runtime/backends/cuda/archs.hpp"
#include "runtime/backends/cuda/gpu_code.hpp"

namespace kerf::runtime {

/// Its binaries are `GpuCode`. Throws a CompileError if NVRTC does not know the architecture.
std::unique_ptr<Toolchain> nvrtc_toolchain(int arch, bool fast_math = false);

/// With its patch number, as in "13.0.88".
const std::string& nvrtc_version();
const std::set<int>& nvrtc_archs();

struct NvrtcTarget {
  int arch;
  /// Whether the GPU cannot run that architecture's cubins, so that the driver must compile the PTX.
  bool needs_ptx;
};
/// What to compile for a GPU of this machine: its own architecture or, if NVRTC is older than the GPU, the
/// nearest. Throws a DeviceError if the driver is too old for this NVRTC.
NvrtcTarget nvrtc_target(int gpu_arch);

}  // namespace kerf::runtime
