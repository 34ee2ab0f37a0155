// What a Program holds.
#pragma once
#include <mutex>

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

  /// The reference device runs no plan, but asks for the workspace of one, so that a caller who works there
  /// works on a GPU too. It plans only when this is first called.
  const Plans& plans() const;

  const dsl::GraphRef graph;
  const Device device;
  const std::vector<codegen::Request> requests;
  const Signature signature;
  /// Null on the reference device.
  const std::unique_ptr<const Executor> executor;
  /// Null unless `Options::checked`.
  const std::unique_ptr<const Checker> checker;

 private:
  mutable std::mutex planning_;
  mutable Plans reference_plans_;
};

/// Compiles the plans for a device that runs kernels.
Prebuilt build_for(Device, Plans, const Options&);
/// No one may change the graph afterwards.
Program compile_graph(dsl::GraphRef, Device, const Options&, std::optional<Prebuilt> = {});
/// A private copy of a graph that is fit to compile.
dsl::GraphRef freeze(const Graph&);

}  // namespace kerf::runtime
