#include "codegen/lower/sort_for_top_k.hpp"

#include <algorithm>

#include "codegen/families/select/segment_selection.hpp"
#include "dsl/ops/membership.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

Value first_of_sorted(const GraphRef& graph, const Node& top_k) {
  const Value x = value_of(graph, top_k.operands[0]);
  const Axis segments = axis_of(graph, top_k);
  const Value sorted =
      make_along({.op = Op::top_k, .dtype = top_k.dtype, .shape = x.shape(), .largest = top_k.largest}, {x},
                 segments, x.size(0));
  const Value best = to_padded(sorted, *segments.segments, top_k.dims[1], -1);
  if (!top_k.by_index) return relabel(best, top_k.shape);
  const Value order = argsort(where(best >= 0, best, literal(highest(top_k.dtype), top_k.dtype)), 1);
  return relabel(gather(best, order, 1), top_k.shape);
}

}  // namespace

GraphRef sort_for_top_k(const GraphRef& graph, const Request& request) {
  const auto sorts = [&](const Node* node) {
    return node->takes_k_of_segments() && !selects_in_segments(*node, request);
  };
  if (std::ranges::none_of(graph->live_nodes(), sorts)) return graph;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    return sorts(&old) ? adopt(target, first_of_sorted(target, node)) : target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
