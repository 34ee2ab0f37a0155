// Assembles the routines of one launch into a kernel, in both of its variants.
#pragma once
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// Whether the run has kernels before and after this one, which may overlap it.
struct Neighbours {
  bool previous;
  bool next;
  /// Those of earlier launches. The kernel does nothing if one has found uneven segments,
  std::vector<Probe> probes = {};
  /// or with this, unless one has.
  bool stands_by = false;
};

Kernel emit_kernel(const Context&, const PlannedLaunch&, const Neighbours&);

}  // namespace kerf::codegen
