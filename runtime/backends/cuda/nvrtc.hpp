// NVRTC, opened at run time. It needs neither a GPU nor a driver.
#pragma once
#include "runtime/backends/backend.hpp"

namespace kerf::runtime {

/// 90 for "sm_90". Throws an ArgumentError for any other form.
int parse_arch(const std::string& name);

/// "sm_90" for 90.
std::string arch_name(int arch);

/// Throws a CompileError if NVRTC is missing or does not know the architecture.
std::unique_ptr<Toolchain> nvrtc_toolchain(int arch, bool fast_math = false);

/// Only for finding cached binaries: it has the identity that an installed NVRTC would have, going by its
/// files' names. Null if they do not tell, or if the process has opened NVRTC already.
std::unique_ptr<Toolchain> unopened_nvrtc_toolchain(int arch, bool fast_math);

/// One compile gives both a cubin and PTX, so that toolchain's binaries hold both, the cubin first.
struct GpuCode {
  explicit GpuCode(std::string_view binary);
  std::string_view cubin;
  std::string_view ptx;
};

}  // namespace kerf::runtime
