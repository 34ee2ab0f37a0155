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

Value added(const RowScatter& scatter) {
  return scatter_add(scatter.base, pad_rank(scatter.index, scatter.base.rank()), scatter.updates, 0);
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
  const Value sums = added({convert(base, wide), index, convert(updates, wide)});
  const Value counts = pad_rank(added({broadcast_to(1, {base.size(0)}), index, 1}), base.rank());
  return is_float(wide) ? sums / counts : floor_div(sums, counts);
}

Value scattered(const Site& site, const Value& base, const Value& index, const Value& updates) {
  std::vector<std::string_view> reductions{"none", "add", "mul"};
  if (site.opset() >= 18) reductions.insert(reductions.end(), {"max", "min"});
  if (site.opset() >= 29) reductions.emplace_back("mean");
  const std::string_view reduction = site.choice("reduction", reductions);
  const auto combine = reduction == "add"    ? added
                       : reduction == "mul"  ? multiplied
                       : reduction == "mean" ? averaged
                                             : nullptr;
  if (!combine) fail("kerf cannot import the reduction {}; it has add, mul and mean", reduction);
  const RowScatter scatter{widened(base), merge_axes(index, 0, index.rank()),
                           widened(merge_axes(updates, 0, index.rank()))};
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

}  // namespace

Operators scatter_operators() {
  using namespace slots;
  return {
      {"ScatterElements", 11, {any, indices, same}, {"axis"}, one<scattered_elements>},
      {"ScatterElements", 16, {any, indices, same}, {"axis", "reduction"}, one<scattered_elements>},
      {"ScatterND", 11, {any, indices, same}, {}, one<scattered_tuples>},
      {"ScatterND", 16, {any, indices, same}, {"reduction"}, one<scattered_tuples>},
  };
}

}  // namespace kerf::importer
