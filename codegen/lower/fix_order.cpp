#include "codegen/lower/fix_order.hpp"

#include <algorithm>
#include <unordered_map>

#include "codegen/ir/group.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/ir/call.hpp"
#include "dsl/ops/monoid.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {

using namespace dsl;

namespace {

constexpr std::int64_t longest_written_out = 16;
constexpr std::int64_t longest_whole_row = 16384;
constexpr std::int64_t chunk_length = 4096;
/// No memory holds a longer row.
constexpr std::int64_t longest_row_of_all = chunk_length * chunk_length * chunk_length * 16;

bool depends_on_order(const Node& node) {
  if (node.op != Op::scan && node.op != Op::reduce) return false;
  return std::ranges::any_of(reachable_from(node.combined()), [](const Node* x) {
    return x->op == Op::pointwise && is_float(x->dtype) && !info(x->function).is_exact;
  });
}

template <class Change>
Values each_of(Values values, const Change& change) {
  for (Value& x : values) x = change(x);
  return values;
}

/// Works on tuples of [rows, length] that are no longer than a given bound.
class FixedOrder {
 public:
  explicit FixedOrder(TracedMonoid monoid) : monoid_(std::move(monoid)) {}

  Values combine(const Values& earlier, const Values& later) const {
    return each_of(monoid_.combined, [&](const Value& x) {
      return broadcast_to(instantiate(x, earlier, later), later[0].shape());
    });
  }

  Values reduce(const Values& rows, std::int64_t longest) const {
    if (longest <= longest_whole_row) return reduce_with(bounded(rows, longest), monoid_, 1, false);
    return reduce(reduce_with(chunks_of(rows), monoid_, 2, false), divide_up(longest, chunk_length));
  }

  Values scan(const Values& rows, std::int64_t longest, bool exclusive) const {
    const Shape shape = rows[0].shape();
    if (longest <= longest_whole_row) {
      return each_of(scan_with(bounded(rows, longest), monoid_, 1, {exclusive}),
                     [&](const Value& x) { return narrow(x, 1, 0, shape[1]); });
    }
    const Values chunks = chunks_of(rows);
    const Shape cut = chunks[0].shape();
    const Values within = scan_with(chunks, monoid_, 2, {exclusive});
    const Values before =
        each_of(scan(reduce_with(chunks, monoid_, 2, false), divide_up(longest, chunk_length), true),
                [&](const Value& x) { return broadcast_to(unsqueeze(x, 2), cut); });
    Values results = combine(before, within);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (exclusive) results[i] = where(index_along(cut, 2) == 0, before[i], results[i]);
      results[i] = where(index_along(cut, 1) == 0, within[i], results[i]);
      results[i] = narrow(relabel(results[i], {cut[0], cut[1] * cut[2]}), 1, 0, shape[1]);
    }
    return results;
  }

 private:
  /// With a length whose bound the planner can see.
  static Values bounded(const Values& rows, std::int64_t longest) {
    return each_of(rows, [&](const Value& x) { return narrow(x, 1, 0, min(x.size(1), longest)); });
  }

  /// [rows, chunks, length]. The identity fills the last chunk.
  Values chunks_of(Values rows) const {
    const Dim length = rows[0].size(1);
    const Dim count = ceil_div(length, chunk_length);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i] = relabel(extend(rows[i], 1, 0, count * chunk_length - length, monoid_.identity[i]),
                        {rows[i].size(0), count, chunk_length});
    }
    return rows;
  }

  TracedMonoid monoid_;
};

/// The parts of a dense scan or reduction.
Values in_fixed_order(const GraphRef& graph, const Node& node) {
  const FixedOrder order(monoid_of(graph, node));
  const Values values = values_of(graph, node.values());
  const auto [rows, length, channels] = extents_around(values[0].shape(), node.axis);
  const std::int64_t longest = std::min(range_of(length).high, longest_row_of_all);
  if (node.op == Op::reduce && channels != 1 && length.constant() > 0 && longest <= longest_written_out) {
    const auto at = [&](std::int64_t i) {
      return each_of(values, [&](const Value& x) { return select(x, node.axis, i); });
    };
    Values total = at(0);
    for (std::int64_t i = 1; i < longest; ++i) total = order.combine(total, at(i));
    return total;
  }
  const auto in_direction = [&](const Value& x) { return node.collective.reverse ? flip(x, 1) : x; };
  const Shape by_channel{rows, channels, length};
  const Values lines = each_of(values, [&](const Value& x) {
    const Value moved = transpose(relabel(x, {by_channel[0], by_channel[2], by_channel[1]}), 1, 2);
    return in_direction(relabel(moved, {by_channel[0] * by_channel[1], by_channel[2]}));
  });
  if (node.op == Op::reduce)
    return each_of(order.reduce(lines, longest), [&](const Value& x) { return relabel(x, node.shape); });
  return each_of(order.scan(lines, longest, node.collective.exclusive), [&](const Value& x) {
    return relabel(transpose(relabel(in_direction(x), by_channel), 1, 2), node.shape);
  });
}

}  // namespace

void check_batch_invariance(const GraphData& graph) {
  for (const Node* node : graph.live_nodes()) {
    if (!node->is_ragged() || !depends_on_order(*node)) continue;
    throw GraphError(
        fmt::format("{}{}: its floats are combined in an order that depends on where a segment lies, which "
                    "batch_invariant forbids; use to_padded, or another program",
                    place_prefix(node->origin), node->origin ? node->origin->op : describe(*node)));
  }
}

Request for_any_batch(const Request& request) {
  return {.sizes = std::vector<SizeBounds>(request.sizes.size()),
          .checking = request.checking,
          .batch_invariant = true,
          .target = request.target};
}

GraphRef fix_order(const GraphRef& graph) {
  std::unordered_map<const Node*, Values> parts;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    if (old.op == Op::part && parts.contains(old.operands[0]))
      return adopt(target, parts.at(old.operands[0])[old.index]);
    if (!old.is_ragged() && depends_on_order(old)) parts.emplace(&old, in_fixed_order(target, node));
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
