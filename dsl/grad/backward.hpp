// The reverse sweep, and the rules that it applies to each primitive.
#pragma once
#include "dsl/grad/cotangent.hpp"

namespace kerf::dsl {

/// An entry is empty where the cotangent is zero by the graph's structure.
using Cotangents = std::vector<std::optional<Cotangent>>;

/// Whether a cotangent that has reached one variable flows on to those that it was computed from.
enum class Variables : std::uint8_t { may_depend, independent };

/// Fails unless all are floats. `role` names one in the message.
void check_floats(const Values&, std::string_view role);

/// The cotangent of each of `wrt`. All values belong to `graph`, or to none.
Cotangents backward(const GraphRef& graph, const Values& outputs, const Values& cotangents, const Values& wrt,
                    Variables = Variables::may_depend);

/// The cotangent of one operand, for any op but a cat, a scan, a reduction and their parts.
std::optional<Cotangent> operand_cotangent(const GraphRef&, const Node&, std::size_t operand,
                                           const Cotangent& g);

struct Contribution {
  const Node* node;
  Cotangent cotangent;
};
/// What the cotangents of its parts give to the operands of a scan or reduction, and to the numbers that its
/// monoid captures.
std::vector<Contribution> collective_cotangents(const GraphRef&, const Node&, const Cotangents& parts);

}  // namespace kerf::dsl
