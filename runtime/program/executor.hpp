// Runs plans: evaluates their Dims for one run's arguments, and launches their kernels.
#pragma once
#include "runtime/arguments/signature.hpp"
#include "runtime/faults/reporter.hpp"
#include "runtime/program/plans.hpp"

namespace kerf::runtime {

/// All the launches of one run, with nothing left to compute.
class Launches {
 public:
  Launches() = default;
  // The calls point into the parameters, which a move leaves in place and a copy would not.
  Launches(Launches&&) = default;
  Launches& operator=(Launches&&) = default;

  void enqueue(void* stream) const;

  std::size_t size() const { return calls_.size(); }
  /// One launch alone, so that it can be timed. Those before it must have been enqueued.
  void enqueue_one(std::size_t launch, void* stream) const;
  const codegen::Kernel& kernel(std::size_t launch) const { return *choices_[launch].kernel; }
  bool is_fast(std::size_t launch) const { return choices_[launch].is_fast; }

 private:
  friend class Executor;
  struct Choice {
    const codegen::Kernel* kernel;
    bool is_fast;
  };
  const KernelRunner* runner_ = nullptr;
  std::vector<KernelCall> calls_;
  std::vector<Choice> choices_;
  std::vector<std::int64_t> parameters_;
};

class Executor {
 public:
  /// `binaries` are in the order of `compile_jobs`. A null one is compiled when it is first launched.
  Executor(const dsl::GraphData&, Plans, const std::vector<Binary>& binaries, Device, const Options&);

  const Plans& plans() const { return plans_; }
  /// As `unoptimised_kernels` gives them.
  const std::vector<std::string>& unoptimised() const { return unoptimised_; }
  std::size_t launch_count(const Resolved&) const;
  /// The result refers to this executor's kernels and constants.
  Launches lay_out(const Resolved&, void* workspace, const FaultRoute&) const;

 private:
  Sizes fill_slots(const codegen::Plan&, const Resolved&, void* workspace, const FaultRoute&) const;

  const dsl::GraphData& graph_;
  const KernelRunner* runner_;
  Plans plans_;
  std::vector<std::string> unoptimised_;
  /// For each plan, the two variants of each kernel.
  std::vector<std::vector<std::shared_ptr<LoadedKernel>>> kernels_;
  std::unordered_map<int, Tensor> constants_;
};

}  // namespace kerf::runtime
