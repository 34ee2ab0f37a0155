// Reductions, scans, normalisations and top-k.
#include <algorithm>
#include <cmath>

#include "importer/ops/arithmetic.hpp"
#include "importer/shapes.hpp"
#include "importer/site.hpp"
#include "kerf/reductions.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using dsl::convert;
using dsl::fail;
namespace {

constexpr Reduce keep{.keep = true};

/// In kerf's products 0 times infinity is 0, and in ONNX's it is NaN. The bounds are those of the factors'
/// magnitudes. A plain product would instead turn a zero into NaN wherever a partial product overflows.
Value with_nan(const Value& product, const Value& least, const Value& greatest) {
  return where((least == 0) & (greatest == HUGE_VAL), NAN, product);
}

Value total(const Value& x, int axis) { return sum(x, axis); }
Value greatest(const Value& x, int axis) { return amax(x, axis); }
Value least(const Value& x, int axis) { return amin(x, axis); }
Value log_total(const Value& x, int axis) { return logsumexp(is_float(x.dtype()) ? x : cast(x, f64), axis); }

Value average(const Value& x, int axis) {
  return is_float(x.dtype()) ? mean(x, axis) : quotient(sum(x, axis), as_value(x.size(axis)));
}

Value product(const Value& x, int axis) {
  return is_float(x.dtype()) ? with_nan(prod(x, axis), amin(abs(x), axis), amax(abs(x), axis))
                             : prod(x, axis);
}

template <Value (*Along)(const Value&, int)>
Values reduced(const Site& site) {
  const Value& x = site[0];
  std::vector<int> axes = to_axes(site.find_list("axes", 1).value_or(Shape()), x.rank());
  if (axes.empty() && !site.flag("noop_with_empty_axes")) axes = all_axes(x.rank());
  if (axes.empty()) return {x};

  // The chosen axes move up to the last of them, and become one.
  const int end = std::ranges::max(axes) + 1;
  const int first = end - static_cast<int>(axes.size());
  std::vector<int> order = all_axes(x.rank());
  std::stable_partition(order.begin(), order.begin() + end,
                        [&](int axis) { return std::ranges::count(axes, axis) == 0; });
  const Value result = convert(Along(merge_axes(permute(x, order), first, end), first), x.dtype());
  Shape kept = x.shape();
  for (const int axis : axes) kept[axis] = 1;
  return {site.flag("keepdims", true) ? reshape(result, kept) : result};
}

template <Value (*Find)(const Value&, const Axis&, Reduce, Where)>
Values winner(const Site& site) {
  const int axis = site.axis(0);
  const Dim length = site[0].size(axis);
  const bool last = site.flag("select_last_index");
  const Value x = dsl::require_nonnegative(site[0], length - 1, "an axis that is not empty");
  const Value index =
      cast(Find(last ? flip(x, axis) : x, axis, {site.flag("keepdims", true)}, Where::here()), i64);
  return {last ? as_value(length - 1) - index : index};
}

int scan_axis(const Site& site) { return to_axis(site.single("axis", 1), site[0].rank()); }
Scan scan_options(const Site& site) { return {site.flag("exclusive"), site.flag("reverse")}; }

Value running_total(const Site& site) {
  return convert(cumsum(site[0], scan_axis(site), scan_options(site)), site[0].dtype());
}

Value running_product(const Site& site) {
  const Value& x = site[0];
  const int axis = scan_axis(site);
  const Scan options = scan_options(site);
  const Value products = cumprod(x, axis, options);
  if (!is_float(x.dtype())) return convert(products, x.dtype());
  return with_nan(products, cummin(abs(x), axis, options), cummax(abs(x), axis, options));
}

template <Value (*Normalise)(const Value&, const Axis&, Where)>
Values softened(const Site& site) {
  const Value& x = site[0];
  // Before opset 13 a row is all axes from the given one on.
  const bool flattens = site.opset() < 13;
  const int axis = flattens ? to_boundary(site.integer("axis", 1), x.rank()) : site.axis(-1);
  return {reshape(Normalise(flattens ? merge_axes(x, axis, x.rank()) : x, axis, Where::here()), x.shape())};
}

/// The operand of a norm with the axes to normalise as one last axis, in the dtype to compute in.
struct NormRows {
  explicit NormRows(const Site& site)
      : axis(to_boundary(site.integer("axis", -1), site[0].rank())),
        epsilon(site.real("epsilon", 1e-5F)),
        rows(convert(merge_axes(site[0], axis, site[0].rank()),
                     dtype_from_code(site.integer("stash_type", 1), "its stash_type"))) {
    if (!is_float(rows.dtype())) fail("its stash_type is {}, but must be a float", to_string(rows.dtype()));
  }
  int axis;
  double epsilon;
  Value rows;
};

Value scaled(const Value& normalised, const Site& site) {
  const Shape shape = site[0].shape();
  return convert(reshape(normalised, shape), site[1].dtype()) * broadcast_to(site[1], shape);
}

Values layer_normalised(const Site& site) {
  const auto [axis, epsilon, rows] = NormRows(site);
  const Value centre = mean(rows, axis, keep);
  const Value deviation = rows - centre;
  const Value inverse_spread = rsqrt(mean(deviation * deviation, axis, keep) + epsilon);
  Value y = scaled(deviation * inverse_spread, site);
  if (site.has(2)) y += broadcast_to(site[2], y.shape());
  Shape per_row = y.shape();
  std::fill(per_row.begin() + axis, per_row.end(), 1);
  return {y, reshape(centre, per_row), reshape(inverse_spread, per_row)};
}

Value rms_normalised(const Site& site) {
  const auto [axis, epsilon, rows] = NormRows(site);
  return scaled(rms_norm(rows, axis, epsilon), site);
}

/// The results are always sorted, which `sorted = 0` allows too.
Values top(const Site& site) {
  const Shape k{site.single("k", 1)};
  const auto [values, indices] =
      topk(site[0], checked(k)[0], site.axis(-1), {.largest = site.flag("largest", true), .index_type = i64});
  return {values, indices};
}

}  // namespace

Operators collective_operators() {
  using namespace slots;
  Operators table{
      {"ArgMax", 1, {number}, {"axis", "keepdims"}, winner<argmax>},
      {"ArgMax", 12, {number}, {"axis", "keepdims", "select_last_index"}, winner<argmax>},
      {"ArgMin", 1, {number}, {"axis", "keepdims"}, winner<argmin>},
      {"ArgMin", 12, {number}, {"axis", "keepdims", "select_last_index"}, winner<argmin>},
      {"CumProd", 26, {number, sizes}, {"exclusive", "reverse"}, one<running_product>},
      {"CumSum", 11, {number, sizes}, {"exclusive", "reverse"}, one<running_total>},
      {"LayerNormalization",
       17,
       {real, same, maybe(same)},
       {"axis", "epsilon", "stash_type"},
       layer_normalised,
       3},
      {"LogSoftmax", 1, {real}, {"axis"}, softened<log_softmax>},
      {"RMSNormalization", 23, {real, real}, {"axis", "epsilon", "stash_type"}, one<rms_normalised>},
      {"Softmax", 1, {real}, {"axis"}, softened<softmax>},
      {"TopK", 1, {number}, {"axis", "k"}, top, 2},
      {"TopK", 10, {number, sizes}, {"axis"}, top, 2},
      {"TopK", 11, {number, sizes}, {"axis", "largest", "sorted"}, top, 2},
  };
  const auto add_reduction = [&](std::string_view name, int axes_operand_since, Slot data, auto* build) {
    table.push_back({name, 1, {data}, {"axes", "keepdims"}, build});
    table.push_back(
        {name, axes_operand_since, {data, maybe(sizes)}, {"keepdims", "noop_with_empty_axes"}, build});
  };
  add_reduction("ReduceLogSumExp", 18, number, &reduced<log_total>);
  add_reduction("ReduceMax", 18, any, &reduced<greatest>);
  add_reduction("ReduceMean", 18, number, &reduced<average>);
  add_reduction("ReduceMin", 18, any, &reduced<least>);
  add_reduction("ReduceProd", 18, number, &reduced<product>);
  add_reduction("ReduceSum", 13, number, &reduced<total>);
  return table;
}

}  // namespace kerf::importer
