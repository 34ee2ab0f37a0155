#include "codegen/lower/lower_top_k.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/families/row/row_limits.hpp"
#include "codegen/families/select/selection.hpp"
#include "codegen/lower/lower_sorts.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/ops/monoid.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Up to here, a reduction that keeps two winners costs less than a selection.
constexpr std::int64_t max_length_for_pairs = 64;
/// With `small_tiles`, short rows already take every path.
constexpr std::int64_t small_row_elements = 256;

// Throughout, a tensor is [rows, length, channels].

Value worst(DType type) { return literal(highest(type), type); }

Value positions(const Shape& shape, int axis, DType type) {
  return broadcast_to(convert(index_along(shape, axis), type), shape);
}

/// Calls `rank` on these operands with their length as the last axis, and puts that axis back.
template <class Rank>
Value along_last_axis(Values operands, Rank rank) {
  for (Value& operand : operands) operand = transpose(operand, 1, 2);
  return transpose(rank(operands), 1, 2);
}

/// A key and its label.
using Entry = std::array<Value, 2>;

/// The better of two entries, and the other.
std::array<Entry, 2> in_order(const Entry& a, const Entry& b) {
  const Value stays = (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1]));
  return {Entry{where(stays, a[0], b[0]), where(stays, a[1], b[1])},
          Entry{where(stays, b[0], a[0]), where(stays, b[1], a[1])}};
}

/// Combines two sorted lists of one or two entries into the best as many of both.
Values keep_best(const Values& a, const Values& b) {
  const auto [first, runner_up] = in_order({a[0], a[1]}, {b[0], b[1]});
  if (a.size() == 2) return {first[0], first[1]};
  const Entry second = in_order(runner_up, in_order({a[2], a[3]}, {b[2], b[3]})[0])[0];
  return {first[0], first[1], second[0], second[1]};
}

Value reduce_to_best(const Value& keys, std::int64_t k, DType label_type) {
  Values operands{keys, positions(keys.shape(), 1, label_type)};
  Values identity;
  for (std::int64_t i = 0; i < 2 * k; ++i) {
    identity.push_back(worst(i % 2 == 0 ? keys.dtype() : label_type));
    if (i >= 2) operands.push_back(broadcast_to(identity.back(), keys.shape()));
  }
  const Values best =
      reduce_with(operands, trace({identity, keep_best}, operands, MonoidKind::arg_extremum), 1, true);
  return k == 1 ? best[1] : cat({best[1], best[3]}, 1);
}

/// Selects at most `most` winners from rows of any length, in steps of at most `max_row` elements.
class Selector {
 public:
  Selector(std::int64_t most, std::int64_t max_row, DType label_type, int spare_bits)
      : most_(most), max_row_(max_row), label_type_(label_type), spare_bits_(spare_bits) {}

  Value select(const Value& keys, const Dim& k, std::int64_t longest, bool sorted) {
    const auto [rows, length, channels] = extents_around(keys.shape(), 1);
    if (longest <= max_row_) {
      const Value row = narrow(keys, 1, 0, min(length, longest));
      return least(row, positions(row.shape(), 1, label_type_), min(k, most_), length, sorted);
    }
    const std::int64_t size = chunk_size(longest);
    const Dim count = ceil_div(length, size);
    const Value chunks = relabel(extend(keys, 1, 0, count * size - length, worst(keys.dtype())),
                                 {rows, count, size, channels});
    const Value picked = select(amin(chunks, 2), min(k, count), divide_up(longest, size), false);

    const Shape shape{rows, picked.size(1), size, channels};
    const Value chunk = broadcast_to(unsqueeze(picked, 2), shape);
    const Value candidates =
        make({.op = Op::gather, .dtype = keys.dtype(), .shape = shape, .axis = 1}, {chunks, chunk});
    const Shape flat{rows, shape[1] * size, channels};
    return least(relabel(candidates, flat), relabel(chunk * size + positions(shape, 2, label_type_), flat),
                 min(k, most_), length, sorted);
  }

  /// Whether the winners that were not to be sorted have come in the order of their positions.
  bool kept_order() const { return kept_order_; }

 private:
  /// The labels of the `k` least keys. All labels are below `label_limit`, but for those of padding.
  Value least(const Value& keys, const Value& labels, const Dim& k, const Dim& label_limit, bool sorted) {
    return along_last_axis({keys, labels}, [&](const Values& rows) {
      const Shape shape{keys.size(0), keys.size(2), min(k, keys.size(1))};
      const Value tuple = make({.op = Op::least,
                                .dtype = keys.dtype(),
                                .shape = shape,
                                .axis = 2,
                                .sorted = sorted,
                                .spare_bits = spare_bits_,
                                .dims = {label_limit},
                                .collective = {.arity = 2}},
                               rows);
      kept_order_ &= Selection(node_of(tuple)).is_many;
      return narrow(make({.op = Op::part, .dtype = labels.dtype(), .shape = shape, .index = 1}, {tuple}), 2,
                    0, k);
    });
  }

  /// A power of two that needs the fewest steps, and gives them about equally long rows.
  std::int64_t chunk_size(std::int64_t longest) const {
    std::int64_t largest = 2;
    while (2 * largest * most_ <= max_row_) largest *= 2;
    int steps = 1;
    for (std::int64_t reach = max_row_; reach < longest; reach *= largest) ++steps;
    std::int64_t size = 2;
    while (size < largest &&
           static_cast<double>(most_) * std::pow(size, steps) < static_cast<double>(longest))
      size *= 2;
    return size;
  }

  std::int64_t most_;
  std::int64_t max_row_;
  DType label_type_;
  int spare_bits_;
  bool kept_order_ = true;
};

/// What decides how a dense top-k is done.
struct Ranking {
  Ranking(const Node& node, const Request& request)
      : extents(extents_around(node.operands[0]->shape, node.axis)),
        longest(std::min(range_of(extents.length).high, longest_ranked_axis(node.dtype))),
        most(std::min(range_of(node.shape[node.axis]).high, longest)),
        max_row(request.small_tiles ? small_row_elements : max_row_elements),
        label_type(label_type_for(extents.length, node.dtype)),
        sorts(most > max_row / 8 ||
              !fits_selection(most, key_type_for(node.operands[0]->dtype), label_type)) {}

  Extents extents;
  /// The most that the length and k can be, and that a block selects from.
  std::int64_t longest;
  std::int64_t most;
  std::int64_t max_row;
  DType label_type;
  /// Whether the winners are too many to select, so that whole rows are sorted.
  bool sorts;
};

Value best_by_sorting(const Value& by_row, const Node& node, const Ranking& ranking, bool moves_values) {
  return along_last_axis({by_row}, [&](const Values& moved) {
    return narrow(sort_rows(moved[0], node.largest, ranking.label_type, ranking.longest, moves_values), 2, 0,
                  node.shape[node.axis]);
  });
}

Value lower(const Value& x, const Node& node, const Request& request) {
  const Ranking ranking(node, request);
  const auto& [rows, length, channels] = ranking.extents;
  const Dim& k = node.shape[node.axis];
  if (ranking.most <= 0 || ranking.longest == 1 || rows * channels == 0)
    return broadcast_to(literal({}, node.dtype), {rows, k, channels});

  const DType label_type = ranking.label_type;
  const Value by_row = relabel(x, {rows, length, channels});
  const Value keys = keys_of(by_row, node.largest);
  const auto in_wanted_order = [&](const Value& winners) {
    if (!node.by_index) return winners;
    const Node ascending{
        .dtype = node.dtype, .shape = winners.shape(), .operands = {&node_of(winners)}, .axis = 1};
    return make({.op = Op::gather, .dtype = label_type, .shape = winners.shape(), .axis = 1},
                {winners, lower(winners, ascending, request)});
  };
  if (node.by_index && k == length) return positions(by_row.shape(), 1, label_type);
  if (k == 1) return reduce_to_best(keys, 1, label_type);
  if (k == 2 && ranking.longest <= max_length_for_pairs)
    return in_wanted_order(reduce_to_best(keys, ranking.most, label_type));
  if (ranking.sorts) return in_wanted_order(best_by_sorting(by_row, node, ranking, false));

  Selector selector(ranking.most, ranking.max_row, label_type, spare_bits_of(x));
  const Value winners = narrow(selector.select(keys, k, ranking.longest, !node.by_index), 1, 0, k);
  return selector.kept_order() ? winners : in_wanted_order(winners);
}

/// The sorts through memory whose only use is to gather their own values.
std::unordered_set<const Node*> sorts_of_values(const GraphData& graph, const Nodes& live,
                                                const Request& request) {
  const auto is_sort = [&](const Node& top_k) {
    if (top_k.is_ragged()) return !top_k.takes_k_of_segments();
    const Ranking ranking(top_k, request);
    return ranking.sorts && !top_k.by_index && top_k.shape[top_k.axis] == ranking.extents.length &&
           ranking.extents.rows * ranking.extents.channels != 0;
  };
  std::unordered_set<const Node*> sorts;
  for (const Node* node : live) {
    if (node->op == Op::top_k && is_sort(*node)) sorts.insert(node);
    for (const Node* operand : node->operands) {
      if (!sorts.contains(operand)) continue;
      const bool gathers = node->op == Op::gather && node->axis == operand->axis &&
                           node->operands[1] == operand && node->operands[0] == operand->operands[0];
      if (!gathers) sorts.erase(operand);
    }
  }
  for (const NamedNode& output : graph.outputs) sorts.erase(output.node);
  for (const Update& update : graph.updates) sorts.erase(update.next);
  return sorts;
}

}  // namespace

GraphRef lower_top_k(const GraphRef& graph, const Request& request) {
  const Nodes live = graph->live_nodes();
  if (std::ranges::count(live, Op::top_k, &Node::op) == 0) return graph;
  const std::unordered_set<const Node*> of_values = sorts_of_values(*graph, live, request);
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    if (node.op == Op::gather && of_values.contains(old.operands[1])) return node.operands[1];
    if (node.op != Op::top_k) return target->intern(std::move(node));
    const Value x = value_of(target, node.operands[0]);
    if (node.is_ragged())
      return adopt(target,
                   rank_segments(node, x, value_of(target, node.descriptor()), of_values.contains(&old)));
    if (of_values.contains(&old)) {
      const Ranking ranking(node, request);
      const auto& [rows, length, channels] = ranking.extents;
      return adopt(target, relabel(best_by_sorting(relabel(x, {rows, length, channels}), node, ranking, true),
                                   node.shape));
    }
    const Value indices = lower(x, node, request);
    return adopt(target, relabel(convert(indices, node.dtype), node.shape));
  });
}

}  // namespace kerf::codegen
