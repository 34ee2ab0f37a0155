// A user's own rule of differentiation.
//
// The rule is part of the graph, so files keep it. It is written in terms of `cotangent` nodes, which a sweep
// replaces by the cotangents that it has found.
#pragma once
#include "dsl/grad/backward.hpp"

namespace kerf::dsl {

/// The operands of a `custom_gradient` node, by role.
struct GradientRule {
  explicit GradientRule(const Node&);

  /// The node whose value this output has.
  const Node* output(int index) const { return placeholders[index]->operands[0]; }
  /// What the outputs' cotangents give to the inputs.
  std::vector<Contribution> apply(const GraphRef&, const Cotangents& of_outputs) const;

  std::span<const Node* const> placeholders;
  std::span<const Node* const> inputs;
  std::span<const Node* const> gradients;
};

/// A snapshot that computes the same, and has none of these nodes.
GraphRef without_gradient_rules(const GraphData&);

}  // namespace kerf::dsl
