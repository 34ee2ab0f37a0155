#include "codegen/lower/pack_for_ranking.hpp"

#include <algorithm>

#include "dsl/ops/membership.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/ragged.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

bool ranks_packed_info(const Node* node) {
  return node->op == Op::top_k && node->form == SegmentForm::packed_info;
}

Value ranked_in_copy(const GraphRef& graph, Node top_k) {
  const Value x = value_of(graph, top_k.operands[0]);
  const Segments segments = *axis_of(graph, top_k).segments;
  const Dim n = x.size(0);
  const Ragged copy = slice({x, segments}, 0, as_value(n));
  top_k.form = SegmentForm::offsets;
  const Value rows = make(top_k, {copy.values, ValueAccess::descriptor(copy.segments)});

  const Value moved_by = segments.starts() - copy.segments.starts();
  if (top_k.takes_k_of_segments()) {
    const Value each =
        relabel(broadcast_to(unsqueeze(moved_by, 1), {top_k.dims[0], top_k.dims[1]}), {top_k.shape[0]});
    return where(rows >= 0, rows + pad_rank(convert(each, top_k.dtype), x.rank()), -1);
  }
  const Value each = segments.expand(moved_by, n);
  const Value own = take(rows, index_along({n}, 0) - each, 0);
  return segments.mask(own + pad_rank(convert(each, top_k.dtype), x.rank()), -1);
}

}  // namespace

GraphRef pack_for_ranking(const GraphRef& graph) {
  if (std::ranges::none_of(graph->live_nodes(), ranks_packed_info)) return graph;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    return ranks_packed_info(&old) ? adopt(target, ranked_in_copy(target, node))
                                   : target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
