// The reverse sweep, and the rules that it applies to each primitive.
#pragma once
#include "dsl/ops/build.hpp"

namespace kerf::dsl {

/// Empty where the cotangent is zero by the graph's structure.
using Cotangents = std::vector<std::optional<Value>>;

/// The cotangent of each of `wrt`. All values belong to `graph`, or to none.
Cotangents backward(const GraphRef& graph, const Values& outputs, const Values& cotangents,
                    const Values& wrt);

/// The cotangent of one operand, for any op but a scan, a reduction and their parts.
std::optional<Value> operand_cotangent(const GraphRef&, const Node&, std::size_t operand, const Value& g);

struct Contribution {
  const Node* node;
  Value cotangent;
};
/// What the cotangents of its parts give to the operands of a scan or reduction, and to the
/// scalars that its monoid captures.
std::vector<Contribution> collective_cotangents(const GraphRef&, const Node&, const Cotangents& parts);

}  // namespace kerf::dsl
