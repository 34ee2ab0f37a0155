#include "kerf/pointwise.hpp"

#include <algorithm>
#include <cmath>

#include "dsl/ops/build.hpp"
#include "kerf/views.hpp"

namespace kerf {
namespace dsl {
namespace {

Value make_pointwise(Function function, DType type, Values operands) {
  const Shape shape = broadcast_shape(operands);
  Tier tier = Tier::literal;
  for (Value& operand : operands) {
    tier = std::max(tier, ValueAccess::tier(operand));
    if (operand.rank() > 0) operand = broadcast_to(operand, shape);
  }
  return with_tier(make({.op = Op::pointwise, .dtype = type, .shape = shape, .function = function}, operands),
                   tier);
}

bool is_literal_outside(const Value& x, DType type) {
  const Node& node = node_of(x);
  return node.op == Op::literal && is_integer(node.dtype) &&
         (node.number < lowest(type).integer() || node.number > highest(type).integer());
}

DType operand_type(TypeRule rule, const Values& operands) {
  const DType type = promote(operands);
  if (rule == TypeRule::numeric && type == boolean) fail("it takes no boolean operands; cast them first");
  if (rule == TypeRule::bitwise && is_float(type))
    fail("it takes integers or booleans, not {}", to_string(type));
  if (rule == TypeRule::floating && !is_float(type)) return f32;
  // u8 < 300 must not compare with 44.
  const auto outside = [&](const Value& x) { return is_literal_outside(x, type); };
  return rule == TypeRule::comparison && is_integer(type) && std::ranges::any_of(operands, outside) ? i64
                                                                                                    : type;
}

Value call(std::string_view name, Function function, const Operand& x) {
  const Call scope(name, x.where);
  return apply(function, {x.value});
}

Value call(std::string_view name, Function function, const Operand& x, const Operand& y) {
  const Call scope(name, x.where);
  return apply(function, {x.value, y.value});
}

}  // namespace

Value apply(Function function, const Values& operands) {
  const TypeRule rule = info(function).rule;
  const DType type = operand_type(rule, operands);
  return make_pointwise(function, rule == TypeRule::comparison ? boolean : type, convert_all(operands, type));
}

Value absorbing_product(const Value& a, const Value& b) {
  return apply(Function::absorbing_multiply, {a, b});
}

}  // namespace dsl

using namespace dsl;

Value operator+(const Operand& x, const Operand& y) { return call("+", Function::add, x, y); }
Value operator-(const Operand& x, const Operand& y) { return call("-", Function::subtract, x, y); }
Value operator*(const Operand& x, const Operand& y) { return call("*", Function::multiply, x, y); }
Value operator/(const Operand& x, const Operand& y) { return call("/", Function::divide, x, y); }
Value operator%(const Operand& x, const Operand& y) { return call("%", Function::remainder, x, y); }
Value operator<(const Operand& x, const Operand& y) { return call("<", Function::less, x, y); }
Value operator<=(const Operand& x, const Operand& y) { return call("<=", Function::less_equal, x, y); }
Value operator==(const Operand& x, const Operand& y) { return call("==", Function::equal, x, y); }
Value operator!=(const Operand& x, const Operand& y) { return call("!=", Function::not_equal, x, y); }
Value operator&(const Operand& x, const Operand& y) { return call("&", Function::bit_and, x, y); }
Value operator|(const Operand& x, const Operand& y) { return call("|", Function::bit_or, x, y); }
Value operator^(const Operand& x, const Operand& y) { return call("^", Function::bit_xor, x, y); }
Value operator<<(const Operand& x, const Operand& y) { return call("<<", Function::shift_left, x, y); }
Value operator>>(const Operand& x, const Operand& y) { return call(">>", Function::shift_right, x, y); }
Value operator>(const Operand& x, const Operand& y) { return call(">", Function::less, y, x); }
Value operator>=(const Operand& x, const Operand& y) { return call(">=", Function::less_equal, y, x); }
Value operator-(const Operand& x) { return call("-", Function::negate, x); }
Value operator!(const Operand& x) { return x == false; }
Value operator~(const Operand& x) {
  return x.value.dtype() == boolean ? !x : call("~", Function::bit_not, x);
}

Value abs(const Operand& x) { return call("abs", Function::abs, x); }
Value floor(const Operand& x) { return call("floor", Function::floor, x); }
Value ceil(const Operand& x) { return call("ceil", Function::ceil, x); }
Value trunc(const Operand& x) { return call("trunc", Function::trunc, x); }
Value round(const Operand& x) { return call("round", Function::round, x); }
Value exp(const Operand& x) { return call("exp", Function::exp, x); }
Value exp2(const Operand& x) { return call("exp2", Function::exp2, x); }
Value expm1(const Operand& x) { return call("expm1", Function::expm1, x); }
Value log(const Operand& x) { return call("log", Function::log, x); }
Value log2(const Operand& x) { return call("log2", Function::log2, x); }
Value log10(const Operand& x) { return call("log10", Function::log10, x); }
Value log1p(const Operand& x) { return call("log1p", Function::log1p, x); }
Value sigmoid(const Operand& x) { return call("sigmoid", Function::sigmoid, x); }
Value sqrt(const Operand& x) { return call("sqrt", Function::sqrt, x); }
Value rsqrt(const Operand& x) { return call("rsqrt", Function::rsqrt, x); }
Value cbrt(const Operand& x) { return call("cbrt", Function::cbrt, x); }
Value sin(const Operand& x) { return call("sin", Function::sin, x); }
Value cos(const Operand& x) { return call("cos", Function::cos, x); }
Value tan(const Operand& x) { return call("tan", Function::tan, x); }
Value asin(const Operand& x) { return call("asin", Function::asin, x); }
Value acos(const Operand& x) { return call("acos", Function::acos, x); }
Value atan(const Operand& x) { return call("atan", Function::atan, x); }
Value sinh(const Operand& x) { return call("sinh", Function::sinh, x); }
Value cosh(const Operand& x) { return call("cosh", Function::cosh, x); }
Value tanh(const Operand& x) { return call("tanh", Function::tanh, x); }
Value asinh(const Operand& x) { return call("asinh", Function::asinh, x); }
Value acosh(const Operand& x) { return call("acosh", Function::acosh, x); }
Value atanh(const Operand& x) { return call("atanh", Function::atanh, x); }
Value erf(const Operand& x) { return call("erf", Function::erf, x); }
Value erfc(const Operand& x) { return call("erfc", Function::erfc, x); }
Value lgamma(const Operand& x) { return call("lgamma", Function::lgamma, x); }
Value tgamma(const Operand& x) { return call("tgamma", Function::tgamma, x); }
Value stop_gradient(const Operand& x) { return apply(Function::stop_gradient, {x.value}); }

Value pow(const Operand& x, const Operand& y) { return call("pow", Function::pow, x, y); }
Value atan2(const Operand& x, const Operand& y) { return call("atan2", Function::atan2, x, y); }
Value hypot(const Operand& x, const Operand& y) { return call("hypot", Function::hypot, x, y); }
Value fmod(const Operand& x, const Operand& y) { return call("fmod", Function::fmod, x, y); }
Value minimum(const Operand& x, const Operand& y) { return call("minimum", Function::minimum, x, y); }
Value maximum(const Operand& x, const Operand& y) { return call("maximum", Function::maximum, x, y); }
Value copysign(const Operand& x, const Operand& y) { return call("copysign", Function::copysign, x, y); }
Value logaddexp(const Operand& x, const Operand& y) { return call("logaddexp", Function::logaddexp, x, y); }
Value floor_div(const Operand& x, const Operand& y) { return call("floor_div", Function::floor_div, x, y); }
Value remainder(const Operand& x, const Operand& y) { return call("remainder", Function::remainder, x, y); }

Value isnan(const Operand& x) { return x.value != x.value; }
Value isinf(const Operand& x) { return abs(to_float(x.value)) == HUGE_VAL; }
Value isfinite(const Operand& x) { return abs(to_float(x.value)) < HUGE_VAL; }
Value signbit(const Operand& x) { return copysign(1, x) < 0; }

Value sign(const Operand& x) {
  const DType type = x.value.dtype();
  return type == boolean ? x.value : convert(x > 0, type) - convert(x < 0, type);
}

Value clamp(const Operand& x, const Operand& low, const Operand& high) {
  const Call scope("clamp", x.where);
  return minimum(maximum(x, low), high);
}

Value where(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  const Call scope("where", condition.where);
  if (condition.value.dtype() != boolean)
    fail("the condition is {}, not boolean", to_string(condition.value.dtype()));
  const DType type = promote({condition.value, if_true.value, if_false.value});
  return make_pointwise(Function::where, type,
                        {condition.value, convert(if_true.value, type), convert(if_false.value, type)});
}

Value cast(const Operand& x, DType type) {
  const Value converted =
      is_half(type) ? make_pointwise(Function::cast, type, {x.value}) : convert(x.value, type);
  return with_tier(converted, std::max(Tier::rank_zero, ValueAccess::tier(x.value)));
}

}  // namespace kerf
