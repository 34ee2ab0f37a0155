// The functions of one float, each with its derivative from the textbook.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kerf/pointwise.hpp"
#include "oracle/elements.hpp"

namespace kerf::oracle {
namespace {

using Kind = UnaryFunction::Kind;
constexpr Real pi = std::numbers::pi_v<Real>;

Real logistic(Real x) { return 1 / (1 + expl(-x)); }
Real bell(Real x) { return logistic(x) * logistic(-x); }
Real normal_below(Real x) { return erfcl(-x / sqrtl(2)) / 2; }
/// x times a factor that vanishes faster than x grows.
Real damped(Real x, Real factor) { return factor == 0 ? 0 : x * factor; }

Range over_range(Real (*f)(Real), Kind kind, const Range& x, DType type) {
  if (kind == Kind::exact) return image(f, x);
  if (kind == Kind::activation) return approximate(image(f, approximate(x, type)), type);
  if (kind == Kind::plain || x.is_point()) return approximate(image(f, x), type);
  if (!x.is_finite()) return Range::anything();
  // No wave is steeper than 1.
  const Real width = x.high - x.low;
  return approximate({f(x.low) - width, f(x.low) + width}, type);
}

}  // namespace

#define FUNCTION(name, value, slope)                                                     \
  #name, [](const Operand& x) { return name(x); }, [](Real x) -> Real { return value; }, \
      []([[maybe_unused]] Real x) -> Real { return slope; }

const std::vector<UnaryFunction>& unary_functions() {
  static const std::vector<UnaryFunction> table{
      {FUNCTION(exp, expl(x), expl(x))},
      {FUNCTION(exp2, exp2l(x), exp2l(x) * logl(2))},
      {FUNCTION(expm1, expm1l(x), expl(x))},
      {FUNCTION(log, logl(x), x == 0 ? no_number : 1 / x)},
      {FUNCTION(log2, log2l(x), x == 0 ? no_number : 1 / (x * logl(2)))},
      {FUNCTION(log10, log10l(x), x == 0 ? no_number : 1 / (x * logl(10)))},
      {FUNCTION(log1p, log1pl(x), x <= -1 ? no_number : 1 / (1 + x))},
      {FUNCTION(sqrt, sqrtl(x), 0.5L / sqrtl(x))},
      {FUNCTION(cbrt, cbrtl(x), 1 / (3 * cbrtl(x * x)))},
      {FUNCTION(sin, sinl(x), cosl(x)), Kind::wave},
      {FUNCTION(cos, cosl(x), -sinl(x)), Kind::wave},
      {FUNCTION(asin, asinl(x), 1 / sqrtl((1 - x) * (1 + x)))},
      {FUNCTION(acos, acosl(x), -1 / sqrtl((1 - x) * (1 + x)))},
      {FUNCTION(atan, atanl(x), 1 / (1 + x * x))},
      {FUNCTION(sinh, sinhl(x), coshl(x))},
      {FUNCTION(cosh, coshl(x), sinhl(x))},
      {FUNCTION(tanh, tanhl(x), 1 / (coshl(x) * coshl(x)))},
      {FUNCTION(asinh, asinhl(x), 1 / sqrtl(x * x + 1))},
      {FUNCTION(acosh, acoshl(x), x < 1 ? no_number : 1 / sqrtl((x - 1) * (x + 1)))},
      {FUNCTION(atanh, atanhl(x), fabsl(x) > 1 ? no_number : 1 / ((1 - x) * (1 + x)))},
      {FUNCTION(erf, erfl(x), 2 / sqrtl(pi) * expl(-x * x)), Kind::activation},
      {FUNCTION(erfc, erfcl(x), -2 / sqrtl(pi) * expl(-x * x)), Kind::activation},
      {FUNCTION(sigmoid, logistic(x), bell(x))},
      {FUNCTION(softplus, std::max(x, 0.0L) + log1pl(expl(-fabsl(x))), logistic(x))},
      {FUNCTION(elu, x > 0 ? x : expm1l(x), x > 0 ? 1 : expl(x))},
      {FUNCTION(silu, damped(x, logistic(x)), logistic(x) + damped(x, bell(x))), Kind::activation},
      {FUNCTION(gelu, damped(x, normal_below(x)),
                normal_below(x) + damped(x, expl(-x * x / 2) / sqrtl(2 * pi))),
       Kind::activation},
      {FUNCTION(leaky_relu, x > 0 ? x : x / 100, x > 0 ? 1 : 0.01L)},
      {FUNCTION(relu, std::max(x, 0.0L), x > 0 ? 1 : 0), Kind::exact},
      {FUNCTION(abs, fabsl(x), (x > 0) - (x < 0)), Kind::exact},
      {FUNCTION(floor, floorl(x), 0), Kind::exact},
      {FUNCTION(round, nearbyintl(x), 0), Kind::exact},
      {FUNCTION(stop_gradient, x, 0), Kind::exact}};
  return table;
}

Cell applied(Tape& tape, const UnaryFunction& function, Cell x) {
  const DType type = tape.type_of(x);
  return tape.add(type, over_range(function.value, function.kind, tape[x], type),
                  {{x, over_range(function.slope, function.kind, tape[x], type)}});
}

Cell applied(Tape& tape, std::string_view function, Cell x) {
  return applied(tape, *std::ranges::find(unary_functions(), function, &UnaryFunction::name), x);
}

}  // namespace kerf::oracle
