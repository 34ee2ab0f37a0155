#include "codegen/lower/unroll_reductions.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "codegen/ir/group.hpp"
#include "dsl/ops/monoid.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The reductions whose rows are the positions of another scan or reduction.
std::unordered_set<const Node*> reductions_over_channels(const GraphData& graph) {
  Nodes collectives = graph.live_nodes();
  std::erase_if(collectives, [](const Node* node) { return node->op != Op::scan && node->op != Op::reduce; });
  std::unordered_set<const Node*> found;
  for (const Node* node : collectives) {
    const Extents own = extents_of(*node);
    if (node->op != Op::reduce || node->is_ragged() || own.channels != 1 || !is_narrow(own.length) ||
        own.length == 0)
      continue;
    const auto runs_along_rows = [&](const Node* other) {
      const Extents theirs = extents_of(*other);
      return other != node && theirs.length != 1 && theirs.rows * theirs.length == own.rows;
    };
    if (std::ranges::any_of(collectives, runs_along_rows)) found.insert(node);
  }
  return found;
}

Values written_out(const GraphRef& graph, const Node& reduction) {
  const TracedMonoid monoid = monoid_of(graph, reduction);
  const auto channel = [&](std::int64_t index) {
    Values values = values_of(graph, reduction.values());
    for (Value& x : values) x = select(x, reduction.axis, index);
    return values;
  };
  Values totals = channel(0);
  for (std::int64_t index = 1; index < offset_of(extents_of(reduction).length); ++index) {
    const Values earlier = totals;
    const Values later = channel(index);
    for (std::size_t part = 0; part < totals.size(); ++part)
      totals[part] = broadcast_to(instantiate(monoid.combined[part], earlier, later), reduction.shape);
  }
  return totals;
}

}  // namespace

GraphRef unroll_reductions(const GraphRef& graph) {
  const std::unordered_set<const Node*> chosen = reductions_over_channels(*graph);
  if (chosen.empty()) return graph;
  std::unordered_map<const Node*, Values> totals;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    if (chosen.contains(&old)) totals[&old] = written_out(target, node);
    if (old.op == Op::part && chosen.contains(old.operands[0]))
      return adopt(target, totals[old.operands[0]][old.index]);
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
