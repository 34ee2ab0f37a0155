#include "codegen/lower/lower_cutoffs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "codegen/families/select/selection.hpp"
#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/scatters.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/scans.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {

using namespace dsl;

namespace {

constexpr std::int64_t longest_sorted_row = 2048;
/// A row that may be short gets histograms that are short too.
constexpr int long_digit_bits = 11;
constexpr int short_digit_bits = 8;

constexpr Reduce per_row{.keep = true};

// Throughout, a tensor is [rows, length], and a number for each row is [rows, 1].

struct Weighing {
  Value weights;
  Value target;
};

/// Float weights and their target as i64, in units of a power of two that is so small beside the row's total
/// that all its roundings together are within 2^-20 of that.
Weighing in_fixed_point(const Value& given, const Value& target) {
  const int length_bits = std::bit_width(static_cast<std::uint64_t>(range_of(given.size(1)).high));
  const double units = std::ldexp(1.0, 20 + std::min(length_bits, 36));
  const Value weights = where(given > 0, given, 0);
  const bool is_double = weights.dtype() == f64;
  const int digits = is_double ? 52 : 23;
  const int bias = is_double ? 1023 : 127;
  const Value exponent =
      clamp(bitcast(sum(weights, 1, per_row), is_double ? i64 : i32) >> digits, 1, 2 * bias - 1);
  const Value inverse = bitcast((2 * bias - exponent) << digits, weights.dtype());
  const Value needed = where(isnan(target), HUGE_VAL, ceil(target * inverse * units));
  return {cast(ceil(minimum(weights * inverse, 4) * units), i64), cast(needed, i64)};
}

/// Signed integers with the order of a row's elements.
struct RankKeys {
  explicit RankKeys(const Value& x)
      : type(x.dtype()),
        spare_bits(!node_of(x).is_rounded || !is_narrow_float(type) ? 0
                   : type == f16                                    ? 13
                                                                    : 16),
        values(make({.op = Op::pointwise,
                     .dtype = key_type_for(type),
                     .shape = x.shape(),
                     .function = Function::order_key},
                    {x}) >>
               spare_bits) {}

  /// How many bits hold any of them.
  int bits() const {
    return 8 * static_cast<int>(size_of(compute_type(type))) - spare_bits + (type <= u8 ? 1 : 0);
  }

  Value element(const Value& key) const {
    if (!is_float(type)) return convert(key, type);
    const Value magnitude = where(key < 0, ~key, key) << spare_bits;
    const Value stored = where(key < 0, magnitude | info(key.dtype()).lowest, magnitude);
    // A cast would make its infinity finite. It is the upper half of an f16.
    if (type == f8e5m2) return bitcast(convert(bitcast(cast(bitcast(stored, f32), f16), i16) >> 8, i8), type);
    return convert(bitcast(stored, compute_type(type)), type);
  }

  DType type;
  int spare_bits;
  Value values;
};

Value cutoff_by_sorting(const Value& x, const Weighing& by) {
  const Dim length = x.size(1);
  const Value places = entry_numbers(x.shape(), 1);
  const Value order = argsort(x, 1, {.descending = true, .index_type = places.dtype()});
  const RankKeys keys(x);
  const Value sorted = gather(keys.values, order, 1);
  const Value is_last_tie = sorted != gather(keys.values, shift(order, 1, -1), 1);
  const Value reaches = is_last_tie & (cumsum(gather(by.weights, order, 1), 1) >= by.target);
  const Value is_least = places == as_value(length - 1);
  return keys.element(amax(where(reaches | is_least, sorted, info(sorted.dtype()).lowest), 1, per_row));
}

Value cutoff_by_digits(const Value& x, const Weighing& by, int most_digit_bits) {
  const RankKeys keys(x);
  const int rounds = (keys.bits() + most_digit_bits - 1) / most_digit_bits;
  Value found = literal({}, keys.values.dtype());
  Value left = by.target;
  for (int round = 0, shift = keys.bits(); round < rounds; ++round) {
    const int digit_bits = shift / (rounds - round);
    const std::int64_t bins = std::int64_t{1} << digit_bits;
    shift -= digit_bits;
    // The first digit has the sign.
    const Value lowest = round == 0 ? found - bins / 2 : found * bins;
    const Value prefix = keys.values >> shift;
    const Value agrees = round == 0 ? Value(true) : (prefix >> digit_bits) == found;
    const Shape shape{x.size(0), bins};
    const Value histogram =
        scatter_exactly(broadcast_to(literal({}, i64), shape), where(agrees, prefix - lowest, -1), by.weights,
                        1, {Combine::add});
    const Value from_top = cumsum(histogram, 1, {.reverse = true});
    const Value reaches = (from_top >= left) | (entry_numbers(shape, 1) == 0);
    found = lowest + convert(amax(where(reaches, entry_numbers(shape, 1), 0), 1, per_row), found.dtype());
    left = left - amax(where(reaches, 0, from_top), 1, per_row);
  }
  // A target that nothing reaches has led below the row's least element, and one of 0 above its largest.
  return keys.element(clamp(found, amin(keys.values, 1, per_row), amax(keys.values, 1, per_row)));
}

bool is_never_negative(const Node* weights) {
  while (weights->is(OpClass::view)) weights = weights->operands[0];
  if (weights->op == Op::literal) return weights->value.integer() >= 0;
  const DType given = (weights->is(Function::convert) ? weights->operands[0] : weights)->dtype;
  return given == boolean || given == u8;
}

Value lower_cutoff(const Values& operands, int axis, const Request& request) {
  const Dim length = operands[0].size(axis);
  const Dim rows = product(operands[2].shape());
  if (length == 0 || rows == 0) return zeros_like(convert(operands[2], operands[0].dtype()));
  std::vector<int> order;
  for (int other = 0; other < operands[0].rank(); ++other) {
    if (other != axis) order.push_back(other);
  }
  order.push_back(axis);
  const Value x = relabel(permute(operands[0], order), {rows, length});
  Weighing by{relabel(permute(operands[1], order), {rows, length}), relabel(operands[2], {rows, 1})};
  const bool is_real = is_float(by.weights.dtype());
  if (is_real) by = in_fixed_point(by.weights, by.target);

  const std::int64_t longest = request.small_tiles ? 16 : longest_sorted_row;
  const Value result =
      request.typical(length) <= longest || !(is_real || is_never_negative(&node_of(operands[1])))
          ? cutoff_by_sorting(x, by)
          : cutoff_by_digits(x, by, range_of(length).low > longest ? long_digit_bits : short_digit_bits);
  return relabel(proves_less(0, length) ? result : where(as_value(length) > 0, result, false),
                 operands[2].shape());
}

}  // namespace

GraphRef lower_cutoffs(const GraphRef& graph, const Request& request) {
  if (std::ranges::count(graph->live_nodes(), Op::cutoff, &Node::op) == 0) return graph;
  return rewrite(*graph, [&](const GraphRef& target, const Node&, Node node) {
    if (node.op != Op::cutoff) return target->intern(std::move(node));
    return adopt(target, lower_cutoff(values_of(target, node.operands), node.axis, request));
  });
}

}  // namespace kerf::codegen
