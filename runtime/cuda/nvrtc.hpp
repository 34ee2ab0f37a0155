// NVRTC, opened at run time. It needs neither a GPU nor a driver.
#pragma once
#include "runtime/backend.hpp"

namespace kerf::runtime {

/// 90 for "sm_90". Throws an ArgumentError for any other form.
int parse_arch(const std::string& name);

/// Makes cubins. Throws a CompileError if NVRTC is missing or does not know the architecture.
std::unique_ptr<Toolchain> nvrtc_toolchain(int arch);

}  // namespace kerf::runtime
