// Arithmetic, logic and casts on each element.
#include <cfloat>
#include <cmath>

#include "importer/ops/arithmetic.hpp"
#include "importer/shapes.hpp"
#include "importer/site.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using dsl::convert;
namespace {

using Unary = Value (*)(const Operand&);
using Binary = Value (*)(const Operand&, const Operand&);

template <Unary Apply>
Values unary(const Site& site) {
  return {Apply(site[0])};
}

/// From the left, over however many operands there are.
template <Binary Apply>
Values combined(const Site& site) {
  const Values operands = broadcastable(site.all());
  Value result = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i) result = Apply(result, operands[i]);
  return {result};
}

Value divide(const Operand& a, const Operand& b) { return quotient(a.value, b.value); }
Value reciprocal(const Operand& x) { return 1 / x; }
Value sign_or_nan(const Operand& x) {
  return is_float(x.value.dtype()) ? where(isnan(x), x, sign(x)) : sign(x);
}
/// Opset 9 has it for integers too.
Value erf_in_own_type(const Operand& x) { return convert(erf(x), x.value.dtype()); }

std::optional<double> literal_value(const Value& x) {
  const dsl::Node& node = dsl::node_of(x);
  if (node.op != dsl::Op::literal) return std::nullopt;
  return convert(node.value, node.dtype, f64).real();
}

/// As a float a large exponent is always even, so the sign comes from the integer.
Value power_by_integer(const Value& base, const Value& exponent) {
  const Value real = convert(exponent, base.dtype());
  if (std::abs(literal_value(exponent).value_or(HUGE_VAL)) <= 0x1p24) return pow(base, real);
  const Value magnitude = pow(abs(base), real);
  return where(exponent % 2 == 1, copysign(magnitude, base), magnitude);
}

/// The result has the base's dtype, whatever the exponent's.
Value power(const Operand& base, const Operand& exponent) {
  const DType type = base.value.dtype();
  if (literal_value(exponent.value) == 2) return base * base;
  const DType other = exponent.value.dtype();
  if (is_float(type) && !is_float(other))
    return convert(power_by_integer(widened(base.value), exponent.value), type);
  const DType wide = other == type                                   ? type
                     : !is_float(other)                              ? i64
                     : is_float(type) && type != f64 && other != f64 ? f32
                                                                     : f64;
  const Value result = pow(convert(base.value, wide), convert(exponent.value, wide));
  if (is_float(type) || !is_float(wide)) return convert(result, type);
  // A GPU's pow may fall just short of a whole number, which truncating would make one less.
  const Value nearest = round(result);
  return convert(where(abs(result - nearest) <= abs(nearest) * 0x1p-50, nearest, result), type);
}

/// A zero has the sign of the divisor too.
Value signed_remainder(const Operand& x, const Operand& y) { return copysign(remainder(x, y), y); }

Values modulo(const Site& site) {
  if (site.flag("fmod")) return combined<fmod>(site);
  return is_float(site[0].dtype()) && site.opset() >= 28 ? combined<signed_remainder>(site)
                                                         : combined<remainder>(site);
}

Values shifted(const Site& site) {
  if (!site.find<std::string>("direction")) dsl::fail("the attribute \"direction\" is missing");
  return site.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? combined<(operator<<)>(site)
                                                               : combined<(operator>>)>(site);
}

Value mean_of_all(const Site& site) { return combined<operator+ >(site)[0] / site.all().size(); }

Value choose(const Site& site) {
  const Values operands = broadcastable(site.all());
  return where(operands[0], operands[1], operands[2]);
}

Value clip_to_attributes(const Site& site) {
  return clamp(site[0], site.real("min", -FLT_MAX), site.real("max", FLT_MAX));
}

Value clip(const Site& site) {
  const Value raised = site.has(1) ? maximum(site[0], as_scalar(site[1], "min")) : site[0];
  return site.has(2) ? minimum(raised, as_scalar(site[2], "max")) : raised;
}

Value is_infinite(const Site& site) {
  return ((site[0] == HUGE_VAL) & site.flag("detect_positive", true)) |
         ((site[0] == -HUGE_VAL) & site.flag("detect_negative", true));
}

// `round_mode` concerns only float8e8m0, which kerf lacks.
Value cast_to(const Site& site) {
  return onnx_cast(site, site[0], dtype_from_code(site.integer("to"), "its result"));
}
Value cast_like(const Site& site) { return onnx_cast(site, site[0], site[1].dtype()); }

}  // namespace

Operators pointwise_operators() {
  using namespace slots;
  return {
      {"Abs", 6, {number}, {}, unary<abs>},
      {"Ceil", 6, {real}, {}, unary<ceil>},
      {"Erf", 9, {number}, {}, unary<erf_in_own_type>},
      {"Exp", 6, {real}, {}, unary<exp>},
      {"Expm1", 29, {real}, {}, unary<expm1>},
      {"Floor", 6, {real}, {}, unary<floor>},
      {"IsInf", 10, {real}, {"detect_negative", "detect_positive"}, one<is_infinite>},
      {"IsNaN", 9, {real}, {}, unary<isnan>},
      {"Log", 6, {real}, {}, unary<log>},
      {"Log1p", 29, {real}, {}, unary<log1p>},
      {"Neg", 6, {number}, {}, unary<operator- >},
      {"Not", 1, {truth}, {}, unary<operator! >},
      {"Reciprocal", 6, {real}, {}, unary<reciprocal>},
      {"Round", 11, {real}, {}, unary<round>},
      {"Sign", 9, {number}, {}, unary<sign_or_nan>},
      {"Sqrt", 6, {real}, {}, unary<sqrt>},

      {"Acos", 7, {real}, {}, unary<acos>},
      {"Acosh", 9, {real}, {}, unary<acosh>},
      {"Asin", 7, {real}, {}, unary<asin>},
      {"Asinh", 9, {real}, {}, unary<asinh>},
      {"Atan", 7, {real}, {}, unary<atan>},
      {"Atanh", 9, {real}, {}, unary<atanh>},
      {"Cos", 7, {real}, {}, unary<cos>},
      {"Cosh", 9, {real}, {}, unary<cosh>},
      {"Sin", 7, {real}, {}, unary<sin>},
      {"Sinh", 9, {real}, {}, unary<sinh>},
      {"Tan", 7, {real}, {}, unary<tan>},
      {"Tanh", 6, {real}, {}, unary<tanh>},

      {"Add", 7, {number, same}, {}, combined<operator+ >},
      {"Div", 7, {number, same}, {}, combined<divide>},
      {"Mod", 10, {number, same}, {"fmod"}, modulo},
      {"Mul", 7, {number, same}, {}, combined<operator*>},
      {"Pow", 7, {number, number}, {}, combined<power>},
      {"Sub", 7, {number, same}, {}, combined<operator- >},
      {"Max", 6, {number, more}, {}, combined<maximum>},
      {"Mean", 6, {real, more}, {}, one<mean_of_all>},
      {"Min", 6, {number, more}, {}, combined<minimum>},
      {"Sum", 6, {number, more}, {}, combined<operator+ >},
      {"Clip", 6, {real}, {"min", "max"}, one<clip_to_attributes>},
      {"Clip", 11, {number, maybe(same), maybe(same)}, {}, one<clip>},

      {"Equal", 7, {any, same}, {}, combined<(operator==)>},
      {"Greater", 7, {number, same}, {}, combined<(operator>)>},
      {"GreaterOrEqual", 12, {number, same}, {}, combined<(operator>=)>},
      {"Less", 7, {number, same}, {}, combined<(operator<)>},
      {"LessOrEqual", 12, {number, same}, {}, combined<(operator<=)>},
      {"And", 7, {truth, same}, {}, combined<operator&>},
      {"Or", 7, {truth, same}, {}, combined<operator| >},
      {"Xor", 7, {truth, same}, {}, combined<operator^ >},
      {"Where", 9, {truth, any, same}, {}, one<choose>},

      {"BitShift", 11, {integer, same}, {"direction"}, shifted},
      {"BitwiseAnd", 18, {integer, same}, {}, combined<operator&>},
      {"BitwiseNot", 18, {integer}, {}, unary<operator~ >},
      {"BitwiseOr", 18, {integer, same}, {}, combined<operator| >},
      {"BitwiseXor", 18, {integer, same}, {}, combined<operator^ >},

      {"Cast", 6, {any}, {"to"}, one<cast_to>},
      {"Cast", 19, {any}, {"to", "saturate"}, one<cast_to>},
      {"Cast", 24, {any}, {"to", "saturate", "round_mode"}, one<cast_to>},
      {"CastLike", 15, {any, outline}, {}, one<cast_like>},
      {"CastLike", 19, {any, outline}, {"saturate"}, one<cast_like>},
      {"CastLike", 24, {any, outline}, {"saturate", "round_mode"}, one<cast_like>},
  };
}

}  // namespace kerf::importer
