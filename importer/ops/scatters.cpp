// The operators that combine updates into a tensor at given indices.
#include "importer/ops/arithmetic.hpp"
#include "importer/ops/indices.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// Each scatter in one form: row i of `updates` [m, ...] goes to row `index[i]` of `base` [rows, ...].
struct RowScatter {
  Value base;
  Value index;
  Value updates;
};

template <Combine Way>
Value put_rows(const RowScatter& scatter) {
  return put(scatter.base, scatter.index, scatter.updates, 0, {Way});
}

/// The updates of one row become a segment once they are sorted by their rows.
Value multiplied(const RowScatter& scatter) {
  const auto& [base, index, updates] = scatter;
  const auto [rows, order] = topk(index, index.size(0), 0, {.largest = false, .index_type = i64});
  return base * product_along(take(updates, order, 0), Segments::from_indices(rows, base.size(0)));
}

/// The base counts as one of the elements, and integers round down.
Value averaged(const RowScatter& scatter) {
  const auto& [base, index, updates] = scatter;
  const DType wide = is_float(base.dtype()) ? base.dtype() : i64;
  const Value sums = put_rows<Combine::add>({convert(base, wide), index, convert(updates, wide)});
  const Value counts =
      pad_rank(put_rows<Combine::add>({broadcast_to(1, {base.size(0)}), index, 1}), base.rank());
  return is_float(wide) ? sums / counts : floor_div(sums, counts);
}

Value scattered(const Site& site, const Value& base, const Value& index, const Value& updates) {
  std::vector<std::string_view> reductions{"none", "add", "mul"};
  if (site.opset() >= 18) reductions.insert(reductions.end(), {"max", "min"});
  if (site.opset() >= 29) reductions.emplace_back("mean");
  const std::string_view reduction = site.choice("reduction", reductions);
  const auto combine = reduction == "none"  ? put_rows<Combine::assign>
                       : reduction == "add" ? put_rows<Combine::add>
                       : reduction == "max" ? put_rows<Combine::max>
                       : reduction == "min" ? put_rows<Combine::min>
                       : reduction == "mul" ? multiplied
                                            : averaged;
  RowScatter scatter{base, merge_axes(index, 0, index.rank()), merge_axes(updates, 0, index.rank())};
  if (reduction == "mul" || reduction == "mean")
    scatter = {widened(base), scatter.index, widened(scatter.updates)};
  return reshape(convert(combine(scatter), base.dtype()), site[0].shape());
}

/// The rows are single elements, since the indices may be smaller than the data on any axis.
Value scattered_elements(const Site& site) {
  const int indexed = site.axis(0);
  const Value& indices = site[1];
  const Value data = check_element_indices(site[0], indices, indexed);
  Value position = 0;
  for (int axis = 0; axis < data.rank(); ++axis) {
    position = position * as_value(data.size(axis)) +
               (axis == indexed ? verified_indices(site, indices, data, axis)
                                : counting_along(indices.size(axis), axis, data.rank()));
  }
  return scattered(site, merge_axes(data, 0, data.rank()), position,
                   with_shape(site[2], indices.shape(), "updates"));
}

Value scattered_tuples(const Site& site) {
  const Tuples tuples(site, site[0], site[1], 0);
  const Shape shape = joined_shapes(tuples.row_indices.shape(), sizes_from(site[0], tuples.depth));
  return scattered(site, tuples.rows, tuples.row_indices, with_shape(site[2], shape, "updates"));
}

/// Writes each request's new steps into its cache, from its own start on.
Value scattered_steps(const Site& site) {
  const Value cache = with_rank(site[0], 2, max_rank, "past_cache");
  const int axis = site.axis(-2);
  if (axis == 0) fail("the axis is 0, which is that of the batch");
  const Dim steps = with_rank(site[1], cache.rank(), cache.rank(), "update").size(axis);
  Shape shape = cache.shape();
  shape[axis] = steps;
  const Value update = require_nonnegative(with_shape(site[1], shape, "update"), cache.size(axis) - steps,
                                           "an update that fits the cache");
  Value index = counting_along(steps, axis, cache.rank());
  if (site.has(2)) index = index + along_axis(cast(site[2], i64), cache, 0, "write_indices");
  // No step may pass for padding.
  index = site.choice("mode", {"linear", "circular"}) == "circular" ? index % as_value(cache.size(axis))
                                                                    : where(index == -1, -2, index);
  return scatter(cache, index, update, axis, {.unique = true});
}

}  // namespace

Operators scatter_operators() {
  using namespace slots;
  return {
      {"Scatter", 9, {any, indices, same}, {"axis"}, one<scattered_elements>},
      {"ScatterElements", 11, {any, indices, same}, {"axis"}, one<scattered_elements>},
      {"ScatterElements", 16, {any, indices, same}, {"axis", "reduction"}, one<scattered_elements>},
      {"ScatterND", 11, {any, indices, same}, {}, one<scattered_tuples>},
      {"ScatterND", 16, {any, indices, same}, {"reduction"}, one<scattered_tuples>},
      {"TensorScatter", 24, {any, same, maybe(indices)}, {"axis", "mode"}, one<scattered_steps>},
  };
}

}  // namespace kerf::importer
