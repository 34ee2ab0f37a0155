// How the fuzzer applies the ops that round. Each states how far two correct devices can then be apart:
// what its operand's error can grow to, and some roundings of its own.
#include <cmath>

#include "fuzz/random_ops.hpp"

namespace kerf::test {
namespace {

/// The roundings allowed to one function, and to a sum of any length as a share of its terms' magnitudes.
constexpr double function_roundings = 8;
constexpr double sum_roundings = 32;

/// `x` as f32 or f64, scaled into [-1, 1].
Bounded in_unit_range(const RandomGraph& g, const Bounded& x) {
  const double scale = std::exp2(-std::ceil(std::log2(std::max(x.bound, 1.0))));
  return {cast(x.value, x.value.dtype() == f64 ? f64 : f32) * scale, 1, x.error * scale + g.rounding()};
}

using Function = Value (*)(const Operand&);

/// On the ranges given to them here, these and their slopes are below 4.
Value any_function(RandomGraph& g, const Value& x, const Value& y) {
  switch (g.between(0, 4)) {
    case 0: return g.one_of<Function>({log, log2, log10, sqrt, rsqrt, cbrt, acosh})(x + 2.5);
    case 1: return g.one_of<Function>({log1p, asin, acos, atanh})(x * 0.5);
    case 2:
      if (!g.takes_gradients() && g.chance(30)) return g.one_of<Function>({lgamma, tgamma})(x + 2);
      return g.one_of<Value>({x / (y + 2), pow(x + 2, y * 0.5), atan2(x, y + 2), hypot(x + 2, y),
                              logaddexp(x, y), copysign(x + 2, y - 2), x * y, x - y});
    default:
      return g.one_of<Function>({exp, exp2, expm1, sin, cos, tan, atan, sinh, cosh, tanh, asinh, erf, erfc,
                                 sigmoid, silu, softplus, gelu, [](const Operand& z) { return elu(z); }})(x);
  }
}

}  // namespace

Made smooth(RandomGraph& g, const Bounded& operand) {
  const Bounded x = in_unit_range(g, operand);
  const Bounded y = in_unit_range(g, g.partner(x.value.shape()));
  return {
      {any_function(g, x.value, y.value), 4, 4 * (x.error + y.error + function_roundings * g.rounding())}};
}

Made averaged(RandomGraph& g, const Bounded& operand) {
  const Bounded x = in_unit_range(g, operand);
  const Value& v = x.value;
  const Axis along = any_run(g, v, true);
  const double n = longest(g, v, along);
  const double error = x.error + sum_roundings * g.rounding();
  const Scan mode{false, g.chance(40)};
  // The sums of exponentials have the most ways to be computed.
  switch (g.chance(40) ? g.between(2, 4) : g.between(0, 8)) {
    case 0: return {{cumsum(v, along, mode), n, n * error}};
    case 1: return {{mean(v, along, {.keep = true}), 1, error}};
    case 2: return {{softmax(v, along), 1, 4 * error}};
    case 3: return {{log_softmax(v, along), 16, 16 * error}};
    case 4: return {{logsumexp(v, along, {.keep = true}), 16, 16 * error}};
    case 5: return {{logcumsumexp(v, along, mode), 16, 16 * error}};
    case 6: return {{rms_norm(v, along, 1), 1, 4 * error}};
    case 7: return {{layer_norm(v, along, 1), 2, 8 * error}};
    default:
      return {
          {linear_scan(broadcast_to(0.5, v.shape()), where(isfinite(v), v, 0), along, mode), 2, 2 * error}};
  }
}

}  // namespace kerf::test
