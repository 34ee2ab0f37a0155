// The operators on each element.
#include <cfloat>
#include <cmath>
#include <numbers>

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

bool is_literal_two(const Value& x) {
  const dsl::Node& node = dsl::node_of(x);
  return node.op == dsl::Op::literal &&
         convert(dsl::Scalar::of_integer(node.number), node.dtype, f64).real() == 2;
}

/// The result has the base's dtype, whatever the exponent's.
Value power(const Operand& base, const Operand& exponent) {
  const DType type = base.value.dtype();
  if (is_literal_two(exponent.value)) return base * base;
  const DType other = exponent.value.dtype();
  const DType wide = other == type || (is_float(type) && other != f64) ? type : is_float(other) ? f64 : i64;
  const Value result = pow(convert(base.value, wide), convert(exponent.value, wide));
  if (is_float(type) || !is_float(wide)) return convert(result, type);
  // A GPU's pow may fall just short of a whole number, which truncating would make one less.
  const Value nearest = round(result);
  return convert(where(abs(result - nearest) <= abs(nearest) * 0x1p-50, nearest, result), type);
}

Values modulo(const Site& site) {
  return site.flag("fmod") ? combined<fmod>(site) : combined<remainder>(site);
}

Value average(const Site& site) { return combined<operator+ >(site)[0] / site.all().size(); }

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

Value leaky(const Value& x, const Value& slope) { return where(x < 0, x * slope, x); }
Value leaky_by_attribute(const Site& site) { return leaky(site[0], site.real("alpha", 0.01F)); }
/// Unlike kerf's prelu, it broadcasts the slope from the last axis.
Value leaky_by_operand(const Site& site) { return leaky(site[0], broadcast_to(site[1], site[0].shape())); }

Value gelu_of(const Site& site) {
  const Value& x = site[0];
  if (site.choice("approximate", {"none", "tanh"}) == "none") return gelu(x);
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel below zero.
  return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

// `saturate` and `round_mode` concern only the 8-bit floats, which kerf lacks.
Value cast_to(const Site& site) { return cast(site[0], dtype_from_code(site.integer("to"), "its result")); }
Value cast_like(const Site& site) { return cast(site[0], site[1].dtype()); }

}  // namespace

Operators pointwise_operators() {
  using namespace slots;
  return {
      {"Abs", 6, {number}, {}, unary<abs>},
      {"Ceil", 6, {real}, {}, unary<ceil>},
      {"Cos", 7, {real}, {}, unary<cos>},
      {"Erf", 9, {number}, {}, unary<erf_in_own_type>},
      {"Exp", 6, {real}, {}, unary<exp>},
      {"Floor", 6, {real}, {}, unary<floor>},
      {"IsInf", 10, {real}, {"detect_negative", "detect_positive"}, one<is_infinite>},
      {"IsNaN", 9, {real}, {}, unary<isnan>},
      {"Log", 6, {real}, {}, unary<log>},
      {"Neg", 6, {number}, {}, unary<operator- >},
      {"Not", 1, {truth}, {}, unary<operator! >},
      {"Reciprocal", 6, {real}, {}, unary<reciprocal>},
      {"Round", 11, {real}, {}, unary<round>},
      {"Sign", 9, {number}, {}, unary<sign_or_nan>},
      {"Sin", 7, {real}, {}, unary<sin>},
      {"Sqrt", 6, {real}, {}, unary<sqrt>},
      {"Tanh", 6, {real}, {}, unary<tanh>},

      {"Gelu", 20, {real}, {"approximate"}, one<gelu_of>},
      {"LeakyRelu", 6, {real}, {"alpha"}, one<leaky_by_attribute>},
      {"PRelu", 7, {number, same}, {}, one<leaky_by_operand>},
      {"Relu", 6, {number}, {}, unary<relu>},
      {"Sigmoid", 6, {real}, {}, unary<sigmoid>},
      {"Softplus", 1, {real}, {}, unary<softplus>},

      {"Add", 7, {number, same}, {}, combined<operator+ >},
      {"Div", 7, {number, same}, {}, combined<divide>},
      {"Mod", 10, {number, same}, {"fmod"}, modulo},
      {"Mul", 7, {number, same}, {}, combined<operator*>},
      {"Pow", 7, {number, number}, {}, combined<power>},
      {"Sub", 7, {number, same}, {}, combined<operator- >},
      {"Max", 6, {number, more}, {}, combined<maximum>},
      {"Mean", 6, {real, more}, {}, one<average>},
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

      {"Cast", 6, {any}, {"to"}, one<cast_to>},
      {"Cast", 19, {any}, {"to", "saturate"}, one<cast_to>},
      {"Cast", 24, {any}, {"to", "saturate", "round_mode"}, one<cast_to>},
      {"CastLike", 15, {any, outline}, {}, one<cast_like>},
      {"CastLike", 19, {any, outline}, {"saturate"}, one<cast_like>},
      {"CastLike", 24, {any, outline}, {"saturate", "round_mode"}, one<cast_like>},
  };
}

}  // namespace kerf::importer
