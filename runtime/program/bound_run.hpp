// What a Binding holds.
#pragma once
#include "runtime/program/compiled.hpp"

namespace kerf::runtime {

struct BoundRun {
  std::shared_ptr<const Compiled> program;
  Args args;
  void* stream;
  std::optional<std::string> nvtx_range = {};
  Resolved resolved = {};
  FaultRoute faults = {};
  /// Empty on the reference device.
  Launches launches = {};
};

}  // namespace kerf::runtime
