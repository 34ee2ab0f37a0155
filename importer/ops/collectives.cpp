// Reductions, scans, softmax and top-k.
#include "importer/ops/arithmetic.hpp"
#include "importer/shapes.hpp"
#include "importer/site.hpp"
#include "kerf/reductions.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using dsl::convert;
namespace {

/// A reduction over several axes, which stay with size 1.
using Reduction = Value (*)(const Value&, const std::vector<int>& axes);

template <Along Reduce>
Value plain(const Value& x, const std::vector<int>& axes) {
  return over_axes(Reduce, x, axes);
}

Value as_real(const Value& x) { return is_float(x.dtype()) ? widened(x) : cast(x, f64); }
Value product_of_axis(const Value& x, int axis) { return product_along(x, axis); }
Value log_total(const Value& x, int axis) { return log(sum(as_real(x), axis)); }
Value log_total_of_powers(const Value& x, int axis) { return logsumexp(as_real(x), axis); }
Value total_of_squares(const Value& x, int axis) { return sum(widened(x) * widened(x), axis); }
Value taxicab_norm(const Value& x, const std::vector<int>& axes) { return norm(x, axes, 1); }
Value euclidean_norm(const Value& x, const std::vector<int>& axes) { return norm(x, axes, 2); }

template <Reduction Reduce>
Values reduced(const Site& site) {
  const Value& x = site[0];
  std::vector<int> axes = to_axes(site.find_list("axes", 1).value_or(Shape()), x.rank());
  if (axes.empty() && !site.flag("noop_with_empty_axes")) axes = all_axes(x.rank());
  const Value result = convert(Reduce(x, axes), x.dtype());
  return {site.flag("keepdims", true) ? result : without_axes(result, axes)};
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

Value running_log_total(const Site& site) { return logcumsumexp(site[0], site.axis(0)); }

Value hard_maximum(const Value& x, const Axis& along, Where) {
  const Value place = counting_along(x.size(along.index), along.index, x.rank());
  return convert(place == argmax(x, along, {.keep = true}), x.dtype());
}

template <Value (*Normalise)(const Value&, const Axis&, Where)>
Values softened(const Site& site) {
  const Value& x = site[0];
  // Before opset 13 a row is all axes from the given one on.
  const bool flattens = site.opset() < 13;
  const int axis = flattens ? to_boundary(site.integer("axis", 1), x.rank()) : site.axis(-1);
  return {reshape(Normalise(flattens ? merge_axes(x, axis, x.rank()) : x, axis, Where::here()), x.shape())};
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
      {"Hardmax", 1, {real}, {"axis"}, softened<hard_maximum>},
      {"LogCumSumExp", 29, {real}, {"axis"}, one<running_log_total>},
      {"LogSoftmax", 1, {real}, {"axis"}, softened<precise_log_softmax>},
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
  add_reduction("ReduceL1", 18, number, &reduced<taxicab_norm>);
  add_reduction("ReduceL2", 18, number, &reduced<euclidean_norm>);
  add_reduction("ReduceLogSum", 18, number, &reduced<plain<log_total>>);
  add_reduction("ReduceLogSumExp", 18, number, &reduced<plain<log_total_of_powers>>);
  add_reduction("ReduceMax", 18, any, &reduced<plain<greatest>>);
  add_reduction("ReduceMean", 18, number, &reduced<plain<average>>);
  add_reduction("ReduceMin", 18, any, &reduced<plain<least>>);
  add_reduction("ReduceProd", 18, number, &reduced<plain<product_of_axis>>);
  add_reduction("ReduceSum", 13, number, &reduced<plain<total>>);
  add_reduction("ReduceSumSquare", 18, number, &reduced<plain<total_of_squares>>);
  return table;
}

}  // namespace kerf::importer
