#include "codegen/lower/lower_scatters.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "dsl/ir/call.hpp"
#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/monoid.hpp"
#include "dsl/ops/scatters.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {

using namespace dsl;

namespace {

/// Up to this many entries are compared with every place. On any axis but the last, each also costs a load.
constexpr std::int64_t max_compared_in_rows = 8;
constexpr std::int64_t max_compared_in_columns = 2;
/// With this many channels, or few places to an entry, a search for each place costs less than a second pass.
constexpr std::int64_t channels_worth_a_search = 16;
constexpr std::int64_t most_places_per_entry = 4;

bool keeps_all_elements(const Node& node) {
  return node.op == Op::reshape || node.op == Op::permute || node.op == Op::assume;
}

/// Whether an index has no entry twice along `axis`, by the way it was made.
bool is_unique_by_making(const Value& index, int axis) {
  const Node* made = &node_of(index);
  while (made->op == Op::broadcast || made->op == Op::assume ||
         (made->op == Op::slice && made->operands[0]->rank() == index.rank())) {
    if (made->op == Op::broadcast && made->operands[0]->rank() != made->rank()) return false;
    if (made->op == Op::broadcast && made->operands[0]->shape[axis] != made->shape[axis]) return false;
    made = made->operands[0];
  }
  return made->op == Op::top_k && !made->is_ragged() && made->axis == axis;
}

/// A scatter's tensors as [lines, entries, channels], where the index is the same for all channels.
class Lines {
 public:
  Lines(const Shape& index, int axis) {
    std::vector<int> channels;
    for (int other = 0; other < std::ssize(index); ++other) {
      if (other != axis) (index[other] == 1 ? channels : order_).push_back(other);
    }
    line_axes_ = order_.size();
    order_.push_back(axis);
    order_.insert(order_.end(), channels.begin(), channels.end());
  }

  Value from(const Value& x) const {
    const Value moved = permute(x, order_);
    const std::span<const Dim> sizes(node_of(moved).shape);
    return relabel(
        moved, {product(sizes.first(line_axes_)), sizes[line_axes_], product(sizes.subspan(line_axes_ + 1))});
  }

  Value back(const Value& lines, const Shape& shape) const {
    Shape moved;
    std::vector<int> inverse(order_.size());
    for (const int axis : order_) {
      inverse[axis] = static_cast<int>(moved.size());
      moved.push_back(shape[axis]);
    }
    return permute(relabel(lines, moved), inverse);
  }

 private:
  std::vector<int> order_;
  std::size_t line_axes_;
};

/// How the result of a scatter is used.
struct Use {
  /// The input that it changes in place, or -1.
  int input = -1;
  /// Whether only its rounded elements are needed.
  bool is_stored = false;
};

class ScatterLowering {
 public:
  ScatterLowering(const GraphRef& graph, const Node& scatter, Use use, const Request& request)
      : request_(request),
        use_(use),
        base_(value_of(graph, scatter.operands[0])),
        index_(value_of(graph, scatter.operands[1])),
        source_(value_of(graph, scatter.operands[2])),
        axis_(scatter.axis),
        combine_(scatter.combine),
        is_unique_(scatter.unique),
        size_(base_.size(axis_)),
        entries_(index_.size(axis_)) {}

  Value run() const {
    if (product(index_.shape()) == 0 || size_ == 0) return base_;
    const std::int64_t most = range_of(entries_).high;
    if (may_rebuild() && most <= (axis_ == base_.rank() - 1 ? max_compared_in_rows : max_compared_in_columns))
      return by_comparing(most);
    // Stores of one value give that value in any order.
    const bool is_harmless = combine_ == Combine::assign && unbroadcast(source_).size(axis_) == 1;
    if (is_unique_ || most <= 1 || is_harmless || is_unique_by_making(index_, axis_))
      return stored(index_, source_, true);
    if (combine_ == Combine::assign) return may_rebuild() ? by_last_entries() : by_sorting();
    const bool has_atomics = !is_float(base_.dtype()) && (use_.input < 0 || size_of(base_.dtype()) >= 4);
    return has_atomics ? stored(index_, source_, false) : by_sorting();
  }

 private:
  /// Whether the result may be computed place by place.
  bool may_rebuild() const {
    Shape reached = index_.shape();
    reached[axis_] = size_;
    return use_.input < 0 && reached == base_.shape();
  }

  Value combined(const Value& old, const Value& given) const {
    return combine_ == Combine::assign ? given : apply(function_of(combine_), {old, given});
  }

  Value by_comparing(std::int64_t most) const {
    const Value index =
        extend(valid_or(distinct_lines(index_, axis_), size_, -1), axis_, 0, most - entries_, -1);
    const Value source = extend(source_, axis_, 0, most - entries_, false);
    const Value places = entry_numbers(base_.shape(), axis_);
    Value result = base_;
    for (std::int64_t i = 0; i < most; ++i)
      result =
          where(places == narrow(index, axis_, i, 1), combined(result, narrow(source, axis_, i, 1)), result);
    return result;
  }

  Value by_last_entries() const {
    const Value table = last_entries(distinct_lines(index_, axis_), size_, axis_);
    const Value last = ScatterLowering(ValueAccess::graph(base_), node_of(table), {}, request_).run();
    return where(last >= 0, gather_exactly(source_, broadcast_to(last, base_.shape()), axis_), base_);
  }

  Value by_sorting() const {
    const Value own = distinct_lines(index_, axis_);
    const Lines lines(own.shape(), axis_);
    const SortedIndex sorted(select(lines.from(own), 2, 0), size_);
    const Value rows = gather(lines.from(source_), unsqueeze(sorted.order, 2), 1);
    const Dim count = rows.size(0);
    const Dim channels = rows.size(2);
    const Dim all = count * entries_;
    if (request_.batch_invariant && count != 1 && combine_ == Combine::add && is_float(rows.dtype())) {
      const OriginRef& origin = OriginScope::current();
      throw GraphError(fmt::format(
          "{}{}: floats that meet at one index are added in an order that depends on the other rows, which "
          "batch_invariant forbids; add integers, or promise unique indices",
          place_prefix(origin), origin ? origin->op : "scatter_add"));
    }
    // The entries that name no place go to one more, after their line's last.
    const Value ids = relabel(
        count == 1 ? sorted.entries : sorted.entries + index_along({count, 1}, 0) * as_value(size_ + 1),
        {all});
    const Values flat{relabel(is_float(rows.dtype()) ? rows : convert(rows, i32), {all, channels})};

    if (may_rebuild() && (request_.typical(channels) >= channels_worth_a_search ||
                          request_.typical(size_) <= most_places_per_entry * request_.typical(entries_))) {
      const Dim places = count == 1 ? size_ : size_ + 1;
      const Shape bounds{count * places + 1};
      const Value offsets =
          make({.op = Op::search, .dtype = i64, .shape = bounds},
               {ids, index_along(bounds, 0), broadcast_to(0, bounds), broadcast_to(as_value(all), bounds)});
      const Segments runs = ValueAccess::segments(SegmentForm::offsets, offsets, count * places);
      const auto per_place = [&](const Value& x, const Dim& width, const Shape& shape) {
        return lines.back(narrow(relabel(x, {count, places, width}), 1, 0, size_), shape);
      };
      Value totals =
          per_place(reduce_with(flat, monoid(flat[0].dtype()), runs, false)[0], channels, base_.shape());
      const Node& fill = node_of(unbroadcast(base_));
      if (combine_ == Combine::add && is_zero(fill)) return totals;
      Shape own_places = own.shape();
      own_places[axis_] = size_;
      const Value is_named = narrow(offsets, 0, 0, count * places) < narrow(offsets, 0, 1, count * places);
      return where(per_place(is_named, 1, own_places), combined(base_, totals), base_);
    }

    const Value is_last = ids != shift(ids, 0, -1, -1);
    const Value index = where(relabel(is_last, {count, entries_}), sorted.entries, -1);
    const Value totals = combine_ == Combine::assign
                             ? rows
                             : scan_with(flat, monoid(flat[0].dtype()), Segments::from_indices(ids), {})[0];
    return stored(broadcast_to(lines.back(index, own.shape()), index_.shape()),
                  convert(lines.back(totals, index_.shape()), base_.dtype()), true);
  }

  static bool is_zero(const Node& node) {
    return node.op == Op::reshape ? is_zero(*node.operands[0])
                                  : node.op == Op::literal && node.value == Scalar();
  }

  TracedMonoid monoid(DType type) const {
    return builtin_monoid(combine_ == Combine::add   ? MonoidKind::sum
                          : combine_ == Combine::max ? MonoidKind::maximum
                                                     : MonoidKind::minimum,
                          type);
  }

  /// The dtype of the buffer that takes the stores.
  DType buffer_type(bool is_unique) const {
    const DType type = base_.dtype();
    if (!is_unique) return size_of(type) < 4 ? i32 : type;
    const bool is_exact = combine_ != Combine::add && node_of(source_).is_rounded;
    return node_of(base_).is_rounded && (is_exact || use_.is_stored) ? type : compute_type(type);
  }

  Value stored(const Value& index, const Value& source, bool is_unique) const {
    // A change in place is made to the input, and the views between that and the base are then made again.
    Nodes views;
    const Node* whole = &node_of(base_);
    for (; use_.input >= 0 && keeps_all_elements(*whole); whole = whole->operands[0]) views.push_back(whole);
    const DType type = buffer_type(is_unique);
    Value result = make({.op = Op::overwrite,
                         .dtype = type,
                         .shape = whole->shape,
                         .axis = axis_,
                         .index = use_.input,
                         .combine = combine_,
                         .unique = is_unique},
                        {convert(base_, type), index, convert(source, type)});
    for (const Node* view : std::views::reverse(views)) result = make(*view, {result});
    return convert(result, base_.dtype());
  }

  const Request& request_;
  Use use_;
  Value base_;
  Value index_;
  Value source_;
  int axis_;
  Combine combine_;
  bool is_unique_;
  Dim size_;
  Dim entries_;
};

/// The scatter that `node` is, or that it rounds. Else null.
const Node* scatter_in(const Node& node) {
  const bool rounds = node.is(Function::cast) && node.operands[0]->dtype == node.dtype;
  const Node* found = rounds ? node.operands[0] : &node;
  return found->op == Op::scatter ? found : nullptr;
}

std::unordered_map<const Node*, Use> uses_of_scatters(const GraphData& graph) {
  std::unordered_map<const Node*, Use> uses;
  for (const Node* node : graph.live_nodes()) {
    if (scatter_in(*node)) uses[node].is_stored = true;
    for (const Node* operand : node->operands) {
      if (operand->op == Op::scatter) uses[operand].is_stored = false;
    }
  }
  for (const auto& [input, next] : graph.updates) {
    Nodes links;
    const Node* node = next;
    while (keeps_all_elements(*node) || (scatter_in(*node) && node->is_rounded)) {
      if (scatter_in(*node)) links.push_back(node);
      node = (scatter_in(*node) ? scatter_in(*node) : node)->operands[0];
    }
    if (node != graph.inputs[input].node) continue;
    for (const Node* link : links) uses[link] = {input, true};
  }
  return uses;
}

}  // namespace

GraphRef lower_scatters(const GraphRef& graph, const Request& request) {
  const std::unordered_map<const Node*, Use> uses = uses_of_scatters(*graph);
  if (uses.empty()) return graph;
  std::unordered_map<const Node*, Node> copies;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    if (!uses.contains(&old)) return target->intern(std::move(node));
    const Node& scatter = copies.try_emplace(scatter_in(old), std::move(node)).first->second;
    const Value result = ScatterLowering(target, scatter, uses.at(&old), request).run();
    return adopt(target, old.is_rounded && !node_of(result).is_rounded ? cast(result, old.dtype) : result);
  });
}

}  // namespace kerf::codegen
