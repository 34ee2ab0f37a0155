// Runs plans: evaluates their Dims for one run's arguments, and launches their kernels.
#pragma once
#include "runtime/plans.hpp"
#include "runtime/signature.hpp"

namespace kerf::runtime {

/// All the launches of one run, with nothing left to compute.
class Launches {
 public:
  void enqueue(void* stream) const;

 private:
  friend class Executor;
  struct Entry {
    const LoadedKernel* kernel;
    unsigned blocks;
    int threads;
    std::size_t first_parameter;
    std::size_t parameter_count;
  };
  std::vector<Entry> entries_;
  std::vector<std::int64_t> parameters_;
};

class Executor {
 public:
  /// `binaries` are in the order of `compile_jobs`.
  Executor(const dsl::GraphData&, Plans, const std::vector<Binary>& binaries, Device);

  const Plans& plans() const { return plans_; }
  std::size_t workspace_bytes(const Resolved&) const;
  std::size_t launch_count(const Resolved&) const;
  /// The result refers to this executor's kernels and constants.
  Launches lay_out(const Resolved&, void* workspace) const;

 private:
  Sizes fill_slots(const codegen::Plan&, const Resolved&, void* workspace) const;

  const dsl::GraphData& graph_;
  Plans plans_;
  /// For each plan, the two variants of each kernel.
  std::vector<std::vector<std::shared_ptr<LoadedKernel>>> kernels_;
  std::unordered_map<int, Tensor> constants_;
};

}  // namespace kerf::runtime
