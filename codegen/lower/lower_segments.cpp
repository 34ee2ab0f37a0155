#include "codegen/lower/lower_segments.hpp"

#include <unordered_set>

#include "dsl/ops/membership.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Whether offsets for all of the profile's sizes take at most 1% of the ids' bytes, and a few KiB.
bool has_few_segments(const Node& node, const Request& request) {
  const Dim spare = node.descriptor()->shape[0] / 200 + 1024 - node.dims[0];
  return proves_nonnegative(substitute(spare, [&](const Atom& size) {
    return size_symbol(size.slot, size.name, request.sizes[size.slot].range);
  }));
}

/// The ids with a count that become offsets, which spare the kernels reading them. A reduction needs those.
std::unordered_set<const Node*> ids_to_convert(const GraphData& graph, const Request& request) {
  std::unordered_set<const Node*> descriptors;
  for (const Node* node : graph.live_nodes()) {
    if (node->form != SegmentForm::sorted_ids) continue;
    if (node->op == Op::reduce || has_few_segments(*node, request)) descriptors.insert(node->descriptor());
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
  const auto fact = static_cast<SegmentFact>(node.number);
  if (fact == SegmentFact::id) return ids;
  if (fact == SegmentFact::inside) return ids >= 0;
  return value_of(graph, graph->intern(along_runs(node))) & (ids >= 0);
}

}  // namespace

GraphRef lower_segments(const GraphData& graph, const Request& request) {
  const std::unordered_set<const Node*> converted = ids_to_convert(graph, request);
  const auto stays_ids = [&](const Node& old) {
    return old.form == SegmentForm::sorted_ids && !converted.contains(old.descriptor());
  };
  return rewrite(graph, [&](const GraphRef& target, const Node& old, Node node) {
    const auto ids_in = [&](const Node& ragged, const Dim& count) {
      const Value descriptor = value_of(target, ragged.descriptor());
      return ValueAccess::segments(SegmentForm::sorted_ids, descriptor, count).ids(ragged.shape[0]);
    };
    if (node.op == Op::expand || node.op == Op::rearrange) {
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
      node.operands.back() = adopt(target, offsets_of(known(axis_of(target, node).segments)));
      node.form = SegmentForm::offsets;
    }
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
