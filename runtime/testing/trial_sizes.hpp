// Chooses the named sizes at which a graph is tested.
#pragma once
#include "runtime/arguments/sizes.hpp"

namespace kerf::runtime {

/// Each choice keeps what is given, and meets the graph's conditions if a short search finds a way. If it
/// finds none, the run that follows says which condition is broken.
class TrialSizes {
 public:
  /// `given` has `SizeSolver::unknown` for an open size, and `inputs` null for an open shape.
  TrialSizes(const dsl::GraphData&, Sizes given, const std::vector<const View*>& inputs);

  /// Small sizes that differ from each other, within the first of the profiles that allows any.
  Sizes modest(const std::vector<codegen::Request>&) const;
  /// For each profile, those that reach the different parts of its kernels and are affordable.
  std::vector<Sizes> spread(const std::vector<codegen::Request>&) const;

  /// The elements that the reference device computes.
  double work(const Sizes&) const;

 private:
  struct Need {
    Dim amount;
    /// Else it must not be negative.
    bool is_zero;
    bool holds(const Sizes&) const;
  };

  /// The open sizes take these values in turn.
  Sizes cycling(std::initializer_list<std::int64_t> values) const;
  /// Moves open sizes until all needs are met, and says whether they are.
  bool fit(Sizes&, const codegen::Request&) const;
  std::optional<Sizes> mended(const Sizes&, const Need&, const codegen::Request&) const;

  dsl::Nodes nodes_;
  Sizes given_;
  std::vector<int> open_;
  std::vector<Need> needs_;
};

}  // namespace kerf::runtime
