#include "codegen/lower/lower_segments.hpp"

#include <unordered_set>

#include "codegen/lower/lower_moves.hpp"
#include "dsl/ops/membership.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Whether offsets for all of the profile's sizes take at most 1% of the ids' bytes, and a few KiB.
bool has_few_segments(const Node& node, const Request& request) {
  const Dim spare = node.descriptor()->shape[0] / 200 + 1024 - node.dims[0];
  return proves_nonnegative(request.within_profile(spare));
}

/// The ids with a count that become offsets, which spare the kernels reading them. Reductions and sorts need
/// those.
std::unordered_set<const Node*> ids_to_convert(const GraphData& graph, const Request& request) {
  std::unordered_set<const Node*> descriptors;
  for (const Node* node : graph.live_nodes()) {
    if (node->form != SegmentForm::sorted_ids || node->op == Op::assume) continue;
    if (node->op == Op::reduce || node->op == Op::top_k || has_few_segments(*node, request))
      descriptors.insert(node->descriptor());
  }
  return descriptors;
}

Node along_runs(Node node) {
  node.form = SegmentForm::ids;
  node.dims = {};
  return node;
}

/// A fact of counted segments, from the runs of their ids.
Value fact_from_runs(const GraphRef& graph, const Node& node, const Value& ids) {
  const SegmentFact fact = node.fact;
  if (fact == SegmentFact::id) return ids;
  if (fact == SegmentFact::inside) return ids >= 0;
  return value_of(graph, graph->intern(along_runs(node))) & (ids >= 0);
}

/// Searches the ids for each number below `shape[0]`, leaving out the -1 that may pad their end.
Value offsets_of_ids(const Value& ids, const Shape& shape) {
  return make({.op = Op::search, .dtype = i64, .shape = shape},
              {ids, index_along(shape, 0), broadcast_to(0, shape), broadcast_to(end_of_ids(ids), shape)});
}

/// A sort takes offsets, which flags and plain ids give by where their runs start.
Value sort_by_offsets(const GraphRef& graph, Node sort) {
  const Value x = value_of(graph, sort.operands[0]);
  const Value starts = is_first(index_along({x.size(0)}, 0), axis_of(graph, sort), false);
  sort.form = SegmentForm::offsets;
  sort.dims = {x.size(0)};
  return make(sort, {x, positions_where(starts)});
}

}  // namespace

Value is_between_ends(const Value& offsets, const Dim& n) {
  const Value places = index_along({n}, 0);
  return (places >= narrow(offsets, 0, 0, 1)) & (places < narrow(offsets, 0, offsets.size(0) - 1, 1));
}

GraphRef lower_segments(const GraphData& original, const Request& request) {
  const GraphRef moved = lower_moves(original);
  const GraphData& graph = *moved;
  const std::unordered_set<const Node*> converted = ids_to_convert(graph, request);
  const auto stays_ids = [&](const Node& old) {
    return old.form == SegmentForm::sorted_ids && !converted.contains(old.descriptor());
  };
  return rewrite(graph, [&](const GraphRef& target, const Node& old, Node node) {
    const auto ids_in = [&](const Node& ragged, const Dim& count) {
      const Value descriptor = value_of(target, ragged.descriptor());
      return ValueAccess::segments(SegmentForm::sorted_ids, descriptor, count).ids(ragged.shape[0]);
    };
    if (node.op == Op::assume && node.condition >= Condition::descriptor) return node.operands[0];
    if (node.op == Op::at_most)
      return adopt(target, minimum(value_of(target, node.operands[0]), value_of(target, node.operands[1])));
    if (node.op == Op::top_k && node.form >= SegmentForm::ids)
      return adopt(target, sort_by_offsets(target, node));
    if (node.op == Op::lower_bound)
      return adopt(target, offsets_of_ids(value_of(target, node.operands[0]), node.shape));
    if (node.op == Op::expand) {
      node = {.op = Op::gather,
              .dtype = node.dtype,
              .shape = node.shape,
              .operands = {node.operands[0], node.operands[1]}};
    } else if (node.op == Op::part && stays_ids(*old.operands[0])) {
      // The elements in no segment were scanned as runs of their own.
      const Value inside = pad_rank(ids_in(*node.operands[0], old.operands[0]->dims[0]) >= 0, node.rank());
      return adopt(target, where(inside, value_of(target, target->intern(std::move(node))), false));
    } else if (stays_ids(old)) {
      if (node.op == Op::membership)
        return adopt(target, fact_from_runs(target, node, ids_in(node, node.dims[0])));
      node = along_runs(std::move(node));
    } else if (node.form == SegmentForm::lengths || node.form == SegmentForm::sorted_ids) {
      const Value descriptor = value_of(target, node.descriptor());
      node.operands.back() =
          adopt(target, node.form == SegmentForm::lengths ? offsets_of(Segments::from_lengths(descriptor))
                                                          : offsets_of_ids(descriptor, {node.dims[0] + 1}));
      node.form = SegmentForm::offsets;
    }
    if (node.op == Op::membership && node.form == SegmentForm::offsets && node.fact == SegmentFact::inside)
      return adopt(target, is_between_ends(value_of(target, node.descriptor()), node.shape[0]));
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
