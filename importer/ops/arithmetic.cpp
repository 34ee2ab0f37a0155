#include "importer/ops/arithmetic.hpp"

#include <algorithm>
#include <cmath>

#include "importer/shapes.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;

Value quotient(const Value& a, const Value& b) {
  if (is_float(a.dtype())) return a / b;
  // In this form it folds to a plain a / b where both are known to be nonnegative.
  return floor_div(a, b) + cast(((a < 0) != (b < 0)) & (remainder(a, b) != 0), a.dtype());
}

Value widened(const Value& x) { return convert(x, compute_type(x.dtype())); }

Value onnx_cast(const Site& site, const Value& x, DType type) {
  if (!is_fp8(type) || site.flag("saturate", true)) return cast(x, type);
  // A tie rounds to the even neighbour, which is the largest f8e4m3, but lies past the largest f8e5m2.
  const Value real = cast(x, f32);
  const Value overflows = type == f8e4m3 ? abs(real) > 464 : abs(real) >= 61440;
  const Value bits = where(real < 0, 0x80, 0) | (type == f8e4m3 ? 0x7f : 0x7c);
  return where(overflows, bitcast(cast(bits, u8), type), cast(x, type));
}

Value total(const Value& x, int axis) { return sum(x, axis); }
Value greatest(const Value& x, int axis) { return amax(x, axis); }
Value least(const Value& x, int axis) { return amin(x, axis); }
Value average(const Value& x, int axis) {
  return is_float(x.dtype()) ? mean(x, axis) : quotient(sum(x, axis), as_value(x.size(axis)));
}

Value with_nan(const Value& product, const Value& least, const Value& greatest) {
  return where((least == 0) & (greatest == HUGE_VAL), NAN, product);
}

Value product_along(const Value& x, const Axis& along) {
  if (!is_float(x.dtype())) return prod(x, along);
  return with_nan(prod(x, along), amin(abs(x), along), amax(abs(x), along));
}

Value over_axes(Along reduce, const Value& x, const std::vector<int>& axes) {
  // The chosen axes move up to the last of them, and become one.
  const int end = axes.empty() ? x.rank() : std::ranges::max(axes) + 1;
  const int first = end - static_cast<int>(axes.size());
  std::vector<int> order = all_axes(x.rank());
  std::stable_partition(order.begin(), order.begin() + end,
                        [&](int axis) { return std::ranges::count(axes, axis) == 0; });
  Shape kept = x.shape();
  for (const int axis : axes) kept[axis] = 1;
  return reshape(reduce(merge_axes(permute(x, order), first, end), first), kept);
}

Value without_axes(const Value& x, const std::vector<int>& axes) {
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) shape.push_back(x.size(axis));
  }
  return reshape(x, shape);
}

Value precise_log_softmax(const Value& x, const Axis& along, Where) {
  constexpr Reduce keep{.keep = true};
  const Value shifted = widened(x) - amax(stop_gradient(widened(x)), along, keep);
  // Each largest element adds 1 to the sum of powers. Those are counted apart, so that they swamp nothing.
  const Value is_largest = convert(shifted == 0, shifted.dtype());
  const Value excess = sum(exp(shifted) - is_largest, along, keep) + (sum(is_largest, along, keep) - 1);
  return convert(shifted - log1p(excess), x.dtype());
}

Value norm(const Value& x, const std::vector<int>& axes, std::int64_t p) {
  if (p == 1) return over_axes(total, abs(widened(x)), axes);
  const Value real = is_float(x.dtype()) ? widened(x) : convert(x, f64);
  if (p == 2) return sqrt(over_axes(total, real * real, axes));
  return pow(over_axes(total, pow(abs(real), p), axes), 1 / static_cast<double>(p));
}

Value contract(const Site& site, const Value& a, const Value& b, const std::vector<int>& axes) {
  const Values factors = broadcastable({widened(a), widened(b)});
  Value products = factors[0] * factors[1];
  if (axes.empty()) return products;
  Value sums = convert(over_axes(total, products, axes), products.dtype());
  site.slow_products().note(products.shape(), {a, b, sums});
  return sums;
}

Value matrix_product(const Site& site, const Value& a, const Value& b) {
  with_rank(a, 1, max_rank, "first factor");
  if (with_rank(b, 1, max_rank, "second factor").rank() == 1)
    return squeeze(matrix_product(site, a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return squeeze(matrix_product(site, unsqueeze(a, 0), b), -2);
  if (!may_equal(a.size(-1), b.size(-2)))
    fail("the shapes {} and {} have no matrix product", to_string(a.shape()), to_string(b.shape()));
  const Value rows = unsqueeze(conform(a, a.rank() - 1, b.size(-2)), -1);
  const int inner = std::max(a.rank(), b.rank()) - 1;
  return squeeze(contract(site, rows, unsqueeze(b, -3), {inner}), inner);
}

}  // namespace kerf::importer
