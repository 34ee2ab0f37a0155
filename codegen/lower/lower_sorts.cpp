#include "codegen/lower/lower_sorts.hpp"

#include <bit>

#include "codegen/families/select/selection.hpp"
#include "codegen/ir/group.hpp"
#include "codegen/lower/lower_segments.hpp"
#include "dsl/ops/build.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Sorting a tile costs about as much as one pass of a radix sort, and each doubling beyond it half as much.
constexpr std::int64_t merged_tile = 4096;
constexpr int doublings_per_pass = 2;

/// What an integer's elements lie within, by its type and the way it was made.
Interval bounds_of(const Node& x, int depth = 0) {
  const Interval of_type{lowest(x.dtype).integer(), highest(x.dtype).integer()};
  if (x.op == Op::literal) return {x.value.integer(), x.value.integer()};
  if (x.op == Op::size) return range_of(x.dims[0]);
  if (x.op == Op::iota) return {0, range_of(x.shape[0]).high};
  if (x.op == Op::membership && x.fact == SegmentFact::id) return {-1, range_of(x.dims[0]).high};
  if (x.op == Op::top_k) return {-1, range_of(x.operands[0]->shape[x.axis]).high};
  if (depth == 8 || x.operands.empty() || is_float(x.operands.back()->dtype)) return of_type;
  const auto of = [&](int operand) { return bounds_of(*x.operands[operand], depth + 1); };
  const auto either = [](Interval a, Interval b) {
    return Interval{std::min(a.low, b.low), std::max(a.high, b.high)};
  };
  if (x.is(OpClass::view)) return of(0);
  if (x.op == Op::gather) return either(of(0), {0, 0});
  if (x.is(Function::where)) return either(of(1), of(2));
  if (x.is(Function::convert)) {
    const Interval own = of(0);
    return own.low >= of_type.low && own.high <= of_type.high ? own : of_type;
  }
  if (x.op != Op::pointwise || x.operands.size() != 2) return of_type;
  const Interval a = of(0);
  const Interval b = of(1);
  if (x.is(Function::minimum)) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (x.is(Function::maximum)) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if ((x.is(Function::remainder) || x.is(Function::bit_and)) && b.low >= 0) return {0, b.high};
  return of_type;
}

/// Keys for a radix sort, which skips the whole bytes among their spare bits.
std::pair<Value, int> radix_keys(const Value& x, bool largest) {
  if (is_float(x.dtype())) return {keys_of(x, largest), spare_bits_of(x)};
  const auto [low, high] = bounds_of(node_of(x));
  const std::uint64_t span = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  const int bits = std::max((static_cast<int>(std::bit_width(span)) + 7) / 8 * 8, 8);
  // A range that ends at the edge of i64 may stand for no bound at all.
  if (bits == 64 || bits == 8 * static_cast<int>(size_of(keys_of(x, largest).dtype())))
    return {keys_of(x, largest), 0};
  // The distance from the best end moves to the top of the key, about 0.
  const DType type = bits <= 32 ? i32 : i64;
  const int spare_bits = 8 * static_cast<int>(size_of(type)) - bits;
  const Value distance = largest ? high - convert(x, i64) : convert(x, i64) - low;
  return {convert((distance - (std::int64_t{1} << (bits - 1))) << spare_bits, type), spare_bits};
}

}  // namespace

Value keys_of(const Value& x, bool largest) {
  const DType type = key_type_for(x.dtype());
  const Value keys =
      make({.op = Op::pointwise, .dtype = type, .shape = x.shape(), .function = Function::order_key}, {x});
  return largest ? ~keys : keys;
}

int spare_bits_of(const Value& x) {
  return !node_of(x).is_rounded ? 0 : x.dtype() == f16 ? 13 : x.dtype() == bf16 ? 16 : 0;
}

Value sort_rows(const Value& x, bool largest, DType label_type, std::int64_t longest, bool moves_values) {
  const auto [keys, spare_bits] = radix_keys(x, largest);
  const int passes = static_cast<int>(size_of(keys.dtype())) - spare_bits / 8;
  if (passes == 1 || longest > merged_tile << (doublings_per_pass * (passes - 2))) {
    Node sort{
        .op = Op::radix_sort, .dtype = label_type, .shape = x.shape(), .axis = 2, .spare_bits = spare_bits};
    if (!moves_values) return make(sort, {keys});
    // Values that travel in place of their keys need no labels, nor a gather from all over memory afterwards.
    if (is_float(x.dtype()) && size_of(x.dtype()) == size_of(label_type)) {
      sort.index = 1;
      sort.largest = largest;
      return bitcast(make(sort, {bitcast(x, label_type)}), x.dtype());
    }
    return make({.op = Op::gather, .dtype = x.dtype(), .shape = x.shape(), .axis = 2},
                {x, make(sort, {keys})});
  }
  // The rows are the segments of one long row.
  const Dim length = x.size(2);
  const Dim rows = x.size(0) * x.size(1);
  const Value starts = index_along({rows + 1}, 0) * as_value(length);
  const DType type = range_of(rows * length).high <= INT32_MAX ? i32 : i64;
  const Value order = make({.op = Op::merge_sort,
                            .dtype = moves_values ? x.dtype() : type,
                            .shape = {rows * length},
                            .index = moves_values ? 1 : 0,
                            .step = longest_ranked_axis(type),
                            .largest = largest,
                            .dims = {length}},
                           {relabel(x, {rows * length}), starts});
  if (moves_values) return relabel(order, x.shape());
  return convert(relabel(order, x.shape()) - relabel(narrow(starts, 0, 0, rows), {x.size(0), x.size(1), 1}),
                 label_type);
}

Value rank_segments(const Node& top_k, const Value& x, const Value& offsets, bool moves_values) {
  const auto [rows, length, channels] = extents_around(x.shape(), 0);
  // Keys that must first be computed or turned are not loaded past the last segment.
  const bool is_copied = channels != 1 || node_of(x).op == Op::pointwise;
  const Value keys = is_copied ? where(pad_rank(is_between_ends(offsets, length), x.rank()), x, false) : x;
  const Value by_row =
      channels == 1 ? relabel(keys, {length}) : transpose(relabel(keys, {length, channels}), 0, 1);
  Node node{.op = Op::merge_sort,
            .dtype = moves_values ? x.dtype() : top_k.dtype,
            .shape = by_row.shape(),
            .largest = top_k.largest};
  if (top_k.takes_k_of_segments()) {
    node.op = Op::least_in_segments;
    node.shape.back() = top_k.shape[0];
    node.dims = top_k.dims;
    node.sorted = !top_k.by_index;
    node.spare_bits = spare_bits_of(x);
  } else {
    node.index = moves_values ? 1 : 0;
    node.step = longest_ranked_axis(top_k.dtype);
  }
  const Value ranked = make(node, {by_row, offsets});
  return relabel(channels == 1 ? ranked : transpose(ranked, 0, 1), top_k.shape);
}

}  // namespace kerf::codegen
