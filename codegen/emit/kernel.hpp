// Assembles the routines of one launch into a kernel, in both of its variants.
#pragma once
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// Whether the run has kernels before and after this one, which may overlap it.
struct Neighbours {
  bool previous;
  bool next;
};

Kernel emit_kernel(const Context&, const PlannedLaunch&, const Neighbours&);

}  // namespace kerf::codegen
