#include "codegen/lower/lower_moves.hpp"

#include <algorithm>
#include <unordered_set>

#include "dsl/ops/moves.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/scans.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

Value pushed(const Value& source, const Value& to, const Value& is_reached, const Value& filler) {
  return make({.op = Op::place, .dtype = source.dtype(), .shape = is_reached.shape()},
              {source, to, is_reached, broadcast_to(filler, is_reached.shape())});
}

/// Whether a node is pointwise work on the results of a scan.
bool follows_scan(const Node* node) {
  std::unordered_set<const Node*> seen;
  for (Nodes pending{node}; !pending.empty();) {
    const Node* next = pending.back();
    pending.pop_back();
    if (next->op == Op::part && next->operands[0]->op == Op::scan && next->operands[0]->axis == 0)
      return true;
    if ((next->op == Op::pointwise || next->op == Op::assume) && seen.insert(next).second)
      pending.insert(pending.end(), next->operands.begin(), next->operands.end());
  }
  return false;
}

/// The outputs that nothing else reads.
std::unordered_set<const Node*> final_nodes(const GraphData& graph, const Nodes& live) {
  std::unordered_set<const Node*> nodes;
  for (const NamedNode& output : graph.outputs) nodes.insert(output.node);
  for (const Node* node : live) {
    for (const Node* operand : node->operands) nodes.erase(operand);
  }
  return nodes;
}

}  // namespace

Value positions_where(const Value& mask) {
  const Dim n = mask.size(0);
  return pushed(index_along({n}, 0), where(mask, cumsum(mask, 0, {.exclusive = true}), -1),
                index_along({n + 1}, 0) < sum(mask, 0), as_value(n));
}

GraphRef lower_moves(const GraphData& graph) {
  const std::unordered_set<const Node*> finals = final_nodes(graph, graph.live_nodes());
  return rewrite(graph, [&](const GraphRef& target, const Node& old, Node node) {
    const bool fills_gaps = node.is(Function::where) && node.operands[1]->op == Op::place &&
                            node.operands[1]->operands[2] == node.operands[0];
    if (node.op != Op::rearrange && !fills_gaps) return target->intern(std::move(node));
    // What goes straight to an output can be rounded on its way.
    const auto stored = [&](const Node* x) {
      return finals.contains(&old) && !x->is_rounded ? cast(value_of(target, x), x->dtype)
                                                     : value_of(target, x);
    };
    const Values sides = values_of(target, fills_gaps ? node.operands[1]->operands : node.operands);
    if (fills_gaps)
      return adopt(target, pushed(stored(&node_of(sides[0])), sides[1], sides[2], stored(node.operands[2])));
    const bool saves_a_pass =
        sides[2].dtype() != boolean && finals.contains(&old) && follows_scan(node.operands[0]);
    if (sides[1].dtype() == boolean || saves_a_pass) {
      return adopt(
          target, pushed(stored(node.operands[0]), sides[2], has_partner(sides[1]), literal({}, node.dtype)));
    }
    node.op = Op::gather;
    node.operands.pop_back();
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
