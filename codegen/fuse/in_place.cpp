#include "codegen/fuse/in_place.hpp"

#include <algorithm>

#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {

using namespace dsl;

const Node* changed_by(const Node& scatter) {
  const Node* base = scatter.operands[0];
  while (base->op == Op::view) base = base->operands[0];
  return base;
}

Nodes staged_operands(const Node& node) {
  if (!is_in_place(node)) return {};
  const auto is_overwritten = [&](const Node* x) {
    return (x->op == Op::input || is_in_place(*x)) && x->index == node.index;
  };
  Nodes staged;
  for (const Node* operand : std::span(node.operands).subspan(1)) {
    if (std::ranges::none_of(reachable_from(operand), is_overwritten)) continue;
    // A broadcast is larger than what it shows.
    const Node* shown = operand->op == Op::view ? operand->operands[0] : operand;
    const bool is_smaller = proves_at_most(product(shown->shape), product(operand->shape));
    staged.push_back(is_smaller && !is_overwritten(shown) ? shown : operand);
  }
  return staged;
}

}  // namespace kerf::codegen
