#include "codegen/fuse/precision.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace kerf::codegen {
using namespace dsl;
namespace {

bool is_short_float(DType type) { return is_float(type) && size_of(type) <= 2; }

/// In the sum of a logsumexp, the largest term is exactly 1, and the others lose digits only as they vanish.
bool is_sum_beside_one(const Node& node) {
  if (node.op != Op::reduce || node.collective.kind != MonoidKind::sum || node.collective.arity != 1)
    return false;
  const Node& term = *node.values()[0];
  return term.is(Function::exp) && term.operands[0]->is(Function::excess);
}

/// The quick forms keep infinities and NaN, so a test for those needs no digits of its operand.
bool tests_for_nonfinite(const Node& node) {
  if (!node.is(Function::equal) && !node.is(Function::not_equal)) return false;
  const auto is_infinite = [](const Node* x) {
    while (x->op == Op::view) x = x->operands[0];
    return x->op == Op::literal && is_float(x->dtype) && std::isinf(x->value.real());
  };
  return is_float(node.operands[0]->dtype) &&
         (node.operands[0] == node.operands[1] || std::ranges::any_of(node.operands, is_infinite));
}

}  // namespace

NodeSet find_rough_nodes(const GraphData& graph) {
  std::vector<bool> is_exact(graph.size());
  for (const NamedNode& output : graph.outputs) {
    if (!is_short_float(output.node->dtype)) is_exact[output.node->id] = true;
  }
  for (const Update& update : graph.updates) {
    if (!is_short_float(update.next->dtype)) is_exact[update.next->id] = true;
  }
  NodeSet rough;
  const Nodes nodes = graph.live_nodes();
  std::vector<int> readers(graph.size());
  for (const Node* node : std::views::reverse(nodes)) {
    for (const Node* operand : node->operands) ++readers[operand->id];
    const bool needs_digits = is_exact[node->id] || (!is_float(node->dtype) && !tests_for_nonfinite(*node));
    // Readers that took a product with and without its rounding would disagree.
    const bool is_shared_product = node->is(Function::multiply) && readers[node->id] > 1;
    if (!needs_digits && !node->is(Function::maximum) && !is_shared_product) rough.insert(node);
    if (!needs_digits || (node->is(Function::cast) && is_short_float(node->dtype))) continue;
    for (const Node* operand : is_sum_beside_one(*node) ? node->values()[0]->operands : node->operands)
      is_exact[operand->id] = true;
  }
  return rough;
}

}  // namespace kerf::codegen
