// Reverse-mode differentiation, as more nodes of the same graph, so that the backward pass fuses too.
#pragma once
#include <functional>
#include <initializer_list>
#include <string>

#include "kerf/graph.hpp"

namespace KERF_API kerf {

/// The gradient, for each of `wrt`, of the sum of all outputs weighted by their cotangents.
Values vjp(const Values& outputs, const Values& cotangents, const Values& wrt, Where = Where::here());

Values grad(const Value& scalar_loss, const Values& wrt, Where = Where::here());
/// So that `{x}` stays a list.
Values grad(const Value& scalar_loss, std::initializer_list<Value> wrt, Where = Where::here());
Value grad(const Value& scalar_loss, const Value& wrt, Where = Where::here());

/// Gives `outputs` bit for bit, but differentiates them by `rule`, which is traced at once and returns a
/// gradient for each of `inputs`. Nothing else that the outputs were computed from gets a gradient from them.
Values custom_gradient(const Values& outputs, const Values& inputs,
                       const std::function<Values(const Values& cotangents)>& rule, Where = Where::here());

/// Names of the forward graph. That of a list stands for its items.
struct Backward {
  /// Outputs.
  std::vector<std::string> of;
  /// Inputs and scalars.
  std::vector<std::string> wrt;
  /// Outputs that come back as inputs of the same name, and so are not computed again.
  std::vector<std::string> saved = {};
  /// Another, where a name with this one is taken, as it may be for a second derivative.
  std::string prefix = "d_";
};
/// A graph with an input d_NAME for each of `of`, and an output d_NAME for each of `wrt`. Of the forward
/// graph's inputs and scalars it keeps those that it reads.
Graph backward(const Graph&, const Backward&, Where = Where::here());

}  // namespace KERF_API kerf
