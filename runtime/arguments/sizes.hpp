// Finds a run's named sizes from its inputs' shapes, and checks all that the graph asks of them.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"
#include "kerf/tensor.hpp"

namespace kerf::runtime {

class SizeSolver {
 public:
  static constexpr std::int64_t unknown = -1;

  SizeSolver(const dsl::GraphData&, std::vector<codegen::Request>);

  /// Fills in the unknown `sizes`, and gives the first profile that fits. The ranks are right.
  std::size_t solve(const std::vector<const View*>& inputs, Sizes& sizes) const;
  /// Only fills in what the shapes give. An input may be null.
  void learn(const std::vector<const View*>& inputs, Sizes& sizes) const;
  /// The `assume` nodes that each run must meet.
  const dsl::Nodes& conditions() const { return conditions_; }

 private:
  /// An axis of an input whose size is no constant.
  struct Clue {
    std::size_t input;
    std::size_t axis;
    /// The sizes in it, and whether it can be solved for each.
    std::vector<std::pair<int, bool>> sizes;
  };

  bool use_clue(const Clue&, const std::vector<const View*>& inputs, Sizes& sizes) const;
  void check_shapes(const std::vector<const View*>& inputs, const Sizes& sizes) const;
  std::size_t choose_profile(const Sizes& sizes) const;
  /// `input "x" has N = 3`, for each size in these expressions.
  std::string describe(const std::vector<Dim>&, const Sizes& sizes) const;
  std::string describe(int slot, const Sizes& sizes) const;

  const dsl::GraphData& graph_;
  std::vector<codegen::Request> requests_;
  std::vector<Clue> clues_;
  dsl::Nodes conditions_;
  std::vector<bool> is_used_;
};

Sizes evaluate(const Shape&, const Sizes& sizes);

}  // namespace kerf::runtime
