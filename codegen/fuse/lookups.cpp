#include "codegen/fuse/lookups.hpp"

#include <unordered_set>

#include "dsl/ops/build.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Beside a row of this size, its stored place adds 3%.
constexpr std::int64_t wide_row_bytes = 256;

bool is_by_segment(const Node* gather) { return gather->operands[1]->op == Op::membership; }

/// Whether a node is pointwise work on a gather that passes the test.
bool follows_gather(const Node* node, bool (*test)(const Node*)) {
  std::unordered_set<const Node*> seen;
  for (Nodes pending{node}; !pending.empty();) {
    const Node* next = pending.back();
    pending.pop_back();
    if (next->op == Op::gather && test(next)) return true;
    if (next->op == Op::pointwise && seen.insert(next).second)
      pending.insert(pending.end(), next->operands.begin(), next->operands.end());
  }
  return false;
}

}  // namespace

const Node* lookup_to_store(const Node& node) {
  if (node.op != Op::gather || node.axis != 0) return nullptr;
  const Node* source = node.operands[0];
  if (is_by_segment(&node))
    return follows_gather(source, [](const Node*) { return true; }) ? source : nullptr;
  const Node* index = node.operands[1];
  const std::int64_t channels = range_of(product(std::span(node.shape).subspan(1))).high;
  const bool is_wide = channels >= wide_row_bytes / static_cast<std::int64_t>(size_of(node.dtype));
  return is_wide && index->op == Op::view && index->operands[0]->rank() == 1 &&
                 follows_gather(index->operands[0], is_by_segment)
             ? index->operands[0]
             : nullptr;
}

GraphRef narrow_lookups(const GraphRef& graph) {
  const auto can_narrow = [](const Node* node) {
    return lookup_to_store(*node) && !is_by_segment(node) && node->operands[1]->dtype == i64 &&
           range_of(node->operands[0]->shape[0]).high <= INT32_MAX;
  };
  if (std::ranges::none_of(graph->live_nodes(), can_narrow)) return graph;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    if (can_narrow(&old)) {
      Node view = *node.operands[1];
      const Value places = value_of(target, view.operands[0]);
      // A place that is out of range stays so.
      view.operands[0] = adopt(target, convert(clamp(places, -1, INT32_MAX), i32));
      view.dtype = i32;
      node.operands[1] = target->intern(std::move(view));
    }
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
