// What a Program holds.
#pragma once
#include "runtime/program/checker.hpp"
#include "runtime/program/executor.hpp"

namespace kerf::runtime {

/// Plans and binaries that were made earlier, for this graph and these options.
struct Prebuilt {
  Plans plans;
  std::vector<Binary> binaries;
  /// Those of a checked program's probe, if they were made too.
  std::shared_ptr<const Prebuilt> probe = {};
};

class Compiled {
 public:
  Compiled(dsl::GraphRef snapshot, Device, const Options&, std::optional<Prebuilt> = {});

  const dsl::GraphRef graph;
  const Device device;
  const std::vector<codegen::Request> requests;
  const Signature signature;
  /// Null on the reference device.
  const std::unique_ptr<const Executor> executor;
  /// Null unless `Options::checked`.
  const std::unique_ptr<const Checker> checker;
};

/// Compiles the plans for a device that runs kernels.
Prebuilt build_for(Device, Plans, const Options&);
/// No one may change the graph afterwards.
Program compile_graph(dsl::GraphRef, Device, const Options&, std::optional<Prebuilt> = {});
/// A private copy of a graph that is fit to compile.
dsl::GraphRef freeze(const Graph&);

}  // namespace kerf::runtime
