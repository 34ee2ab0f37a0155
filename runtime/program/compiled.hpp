// What a Program holds.
#pragma once
#include <mutex>

#include "runtime/faults/reporter.hpp"
#include "runtime/program/executor.hpp"

namespace kerf::runtime {

/// Plans and binaries that were made earlier, for this graph and these options.
struct Prebuilt {
  Plans plans;
  std::vector<Binary> binaries;
};

class Compiled {
 public:
  Compiled(dsl::GraphRef snapshot, Device, const Options&, std::optional<Prebuilt> = {});
  ~Compiled() { Reporter::retire(std::move(reporter)); }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  /// The reference device runs no plan, but asks for the workspace of one, so that a caller who works there
  /// works on a GPU too. It plans only when this is first called.
  const Plans& plans() const;

  const dsl::GraphRef graph;
  const Device device;
  const std::vector<codegen::Request> requests;
  const Signature signature;
  /// Null on the reference device.
  const std::unique_ptr<const Executor> executor;
  /// On the reference device, the graph with its checks. On the emulator, the checks of any promises.
  dsl::GraphRef interpreted;
  /// Null if the graph has nothing to check.
  std::shared_ptr<Reporter> reporter;
  const bool is_checked;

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
