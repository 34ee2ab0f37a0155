// The emulator's compiler is slow, and a test runs few of a plan's alternatives. So it compiles those when
// they are first launched. A GPU never does that.
#pragma once
#include "runtime/program/plans.hpp"

namespace kerf::runtime {

/// In the order of `compile_jobs`, and null for each kernel of a plan that has alternatives.
std::vector<Binary> compile_certain_kernels(const Plans&, const Toolchain&, const Options&);

/// The source must outlive it.
std::unique_ptr<LoadedKernel> deferred_kernel(const KernelRunner&, const std::string& source,
                                              std::string name, Options);

}  // namespace kerf::runtime
