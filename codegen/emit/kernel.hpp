// Assembles the routines of one launch into a kernel, in both of its variants.
#pragma once
#include "codegen/passes/launches.hpp"

namespace kerf::codegen {

Kernel emit_kernel(const Context&, const PlannedLaunch&);

}  // namespace kerf::codegen
