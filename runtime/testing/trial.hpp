// The arguments of one run of a test: what the user gives, and the rest drawn.
#pragma once
#include "kerf/args.hpp"
#include "runtime/arguments/input_generator.hpp"
#include "runtime/testing/trial_sizes.hpp"

namespace kerf::runtime {

/// A dense copy of a view on any device. One that does not know its device is of host memory.
Tensor copy_to(Device, const View&);

struct Trial {
  /// On the cpu device, in the graph's order.
  std::vector<Tensor> inputs;
  /// The scalars and named sizes.
  Args numbers;
  /// "with n = 3, m = 5: ", to start a message, or nothing.
  std::string subject;

  /// With copies of the inputs, which a run may update.
  Args arguments(const dsl::GraphData&, Device) const;
};

class Trials {
 public:
  Trials(const dsl::GraphData&, const Args& given, std::uint64_t seed);

  const TrialSizes& sizes() const { return *sizes_; }
  /// Throws an ArgumentError for what the graph does not take. `floats` is the range of those that are drawn.
  Trial draw(const Sizes&, FloatRange floats = FloatRange::around_zero) const;

 private:
  void take_tensors(const Arg&, std::size_t first_input);

  const dsl::GraphData& graph_;
  std::uint64_t seed_;
  /// By input. A view with no address gives only the shape.
  std::vector<std::optional<View>> views_;
  /// The scalars, and whatever else a run must judge.
  Args others_;
  std::optional<TrialSizes> sizes_;
};

}  // namespace kerf::runtime
