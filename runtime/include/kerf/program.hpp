// A compiled graph.
#pragma once
#include "kerf/args.hpp"
#include "kerf/faults.hpp"
#include "kerf/graph.hpp"
#include "kerf/options.hpp"
#include "kerf/status.hpp"

namespace KERF_API kerf {
namespace runtime {
class Compiled;
struct BoundRun;
}  // namespace runtime

struct Launch {
  /// A `cudaStream_t` or `CUstream` of the program's device. Null is the legacy default stream.
  void* stream = nullptr;
  /// Aligned to 256 bytes. It may hold garbage, and serves one run in flight.
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  /// If set, the launches lie in an NVTX range of this name.
  const char* nvtx_range = nullptr;
  /// If set, bad data is reported there, and is never thrown.
  const Faults* faults = nullptr;
};

struct Port {
  std::string name;
  DType dtype;
  Shape shape;
};

struct Explain {
  /// Adds each kernel's CUDA source.
  bool source = false;
};

/// Arguments checked and laid out once. It keeps its program and tensors alive.
class Binding {
 public:
  /// Only enqueues. With no stream it takes the one that it was bound with.
  void launch(void* stream = nullptr) const;

 private:
  friend runtime::Access;
  explicit Binding(std::shared_ptr<const runtime::BoundRun> run) : run_(std::move(run)) {}
  std::shared_ptr<const runtime::BoundRun> run_;
};

/// Immutable, so threads may share one.
class Program {
 public:
  /// Allocates the outputs and the workspace.
  Outputs operator()(const Args& inputs, void* stream = nullptr) const;
  /// Only enqueues.
  void run(const Args& inputs_and_outputs, Launch = {}) const;
  /// As `run`, but an error is returned.
  Status try_run(const Args& inputs_and_outputs, Launch = {}) const noexcept;
  Binding bind(const Args& inputs_and_outputs, Launch = {}) const;

  Sizes output_shape(std::string_view name, const Args& inputs) const;
  /// The named sizes that these inputs give, as arguments for another graph, such as one from `backward`.
  Args named_sizes(const Args& inputs) const;
  std::size_t workspace_bytes(const Args& inputs) const;
  /// Enough for any sizes within one profile, or within all. The sizes that matter must be bounded.
  std::size_t max_workspace_bytes(std::optional<std::size_t> profile = {}) const;
  /// Launches of any kind in one run.
  std::size_t kernel_count(const Args& inputs) const;

  std::vector<Port> inputs() const;
  std::vector<Port> scalars() const;
  std::vector<Port> outputs() const;
  /// The inputs that a run writes to.
  std::vector<Port> updated() const;
  Device device() const;
  /// For each profile: the kernels, what they hold and move, and why they are separate.
  std::string explain(Explain = {}) const;

 private:
  friend runtime::Access;
  explicit Program(std::shared_ptr<const runtime::Compiled> compiled) : compiled_(std::move(compiled)) {}
  std::shared_ptr<const runtime::Compiled> compiled_;
};

/// Compiles every kernel that any size within the profiles can need. Later changes to the graph do
/// not reach the program.
Program compile(const Graph&, Device = Device::cuda(), const Options& = {});
Program compile(const Graph&, const Options&);

}  // namespace KERF_API kerf
