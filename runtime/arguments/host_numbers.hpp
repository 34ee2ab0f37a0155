// Refuses a run in which a scalar or size does not fit the integer type that the graph gives it.
#pragma once
#include "dsl/ir/graph_data.hpp"
#include "kerf/tensor.hpp"

namespace kerf::runtime {

class HostNumbers {
 public:
  explicit HostNumbers(const dsl::GraphData&);

  /// `scalars` are in their compute types. Throws an ArgumentError that names the op and its line.
  void check(const Sizes& sizes, const std::vector<dsl::Scalar>& scalars) const;

 private:
  struct Step {
    const dsl::Node* node;
    /// The numbers of earlier steps.
    std::vector<std::size_t> operands;
  };
  /// The conversions that must fit, and all that those are computed from.
  std::vector<Step> steps_;
};

}  // namespace kerf::runtime
