// The operators that pick elements by an index, or by their place.
#include "kerf/indexing.hpp"

#include "importer/ops/indices.hpp"
#include "importer/shapes.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

Value gathered(const Site& site) {
  const int axis = site.axis(0);
  if (site[1].rank() == 0) {
    if (const auto index = site.try_fold(site[1])) return select(site[0], axis, plausible((*index)[0]));
  }
  return checked_take(site[0], wrapped_indices(site, site[1], site[0], axis), axis);
}

/// Unlike in kerf's gather, an index of size 1 on another axis reads only the first element there.
Value gathered_elements(const Site& site) {
  const int axis = site.axis(0);
  Value x = check_element_indices(site[0], site[1], axis);
  Shape shape = site[1].shape();
  shape[axis] = x.size(axis);
  checked(shape);
  for (int other = 0; other < x.rank(); ++other) x = narrow(x, other, 0, shape[other]);
  return gather(x, wrapped_indices(site, site[1], x, axis), axis);
}

Value gathered_tuples(const Site& site) {
  const Tuples tuples(site, site[0], site[1], to_boundary(site.amount("batch_dims", 0, 0), site[0].rank()));
  return checked_take(tuples.rows, tuples.row_indices, 0);
}

/// An index outside the depth is no error, and gives a row with nothing hot.
Value one_hot(const Site& site) {
  const int rank = site[0].rank() + 1;
  const int axis = to_axis(site.integer("axis", -1), rank);
  const Dim depth = site.fold(cast(as_scalar(site[1], "depth"), i64), "depth")[0];
  Value index = unsqueeze(cast(site[0], i64), axis);
  if (site.opset() >= 11) index = where(index < 0, index + as_value(depth), index);
  const Value values = with_shape(site[2], {2}, "values");
  return where(index == counting_along(depth, axis, rank), select(values, 0, 1), select(values, 0, 0));
}

Value triangle(const Site& site) {
  const Value x = with_rank(site[0], 2, max_rank, "operand");
  const Value diagonal = diagonal_numbers(x.size(-2), x.size(-1));
  const Value k = site.has(1) ? as_scalar(site[1], "k") : Value(0);
  return where(site.flag("upper", true) ? diagonal >= k : diagonal <= k, x, false);
}

Value reversed_sequences(const Site& site) {
  const Value x = with_rank(site[0], 2, max_rank, "operand");
  const std::vector<int> axes = to_axes({site.integer("time_axis", 0), site.integer("batch_axis", 1)}, 2);
  const Value time = counting_along(x.size(axes[0]), axes[0], x.rank());
  const Value length = along_axis(cast(site[1], i64), x, axes[1], "sequence_lens");
  // A length that is negative or too long gives an index that the gather reports.
  return gather(x, where((time < length) | (length < 0), length - 1 - time, time), axes[0]);
}

}  // namespace

Operators indexing_operators() {
  using namespace slots;
  return {
      {"Gather", 1, {any, indices}, {"axis"}, one<gathered>},
      {"GatherElements", 11, {any, indices}, {"axis"}, one<gathered_elements>},
      {"GatherND", 11, {any, indices}, {}, one<gathered_tuples>},
      {"GatherND", 12, {any, indices}, {"batch_dims"}, one<gathered_tuples>},
      {"OneHot", 9, {number, known(number), any}, {"axis"}, one<one_hot>},
      {"ReverseSequence", 10, {any, indices}, {"batch_axis", "time_axis"}, one<reversed_sequences>},
      {"Trilu", 14, {any, maybe(indices)}, {"upper"}, one<triangle>},
  };
}

}  // namespace kerf::importer
