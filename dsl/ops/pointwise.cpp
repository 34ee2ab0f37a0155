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
  const Values promoted = promoted_operands(function, operands);
  const bool compares = info(function).rule == TypeRule::comparison;
  return make_pointwise(function, compares ? boolean : promoted[0].dtype(), promoted);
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

Value operator!(const Operand& x) { return call("!", Function::equal, x, Operand(false, x.where)); }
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
Value silu(const Operand& x) { return call("silu", Function::silu, x); }
Value gelu(const Operand& x) { return call("gelu", Function::gelu, x); }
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
Value stop_gradient(const Operand& x) { return call("stop_gradient", Function::stop_gradient, x); }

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

Value isnan(const Operand& x) { return call("isnan", Function::not_equal, x, x); }

Value isinf(const Operand& x) {
  const Call scope("isinf", x.where);
  return abs(to_float(x.value)) == HUGE_VAL;
}

Value isfinite(const Operand& x) {
  const Call scope("isfinite", x.where);
  return abs(to_float(x.value)) < HUGE_VAL;
}

Value signbit(const Operand& x) {
  const Call scope("signbit", x.where);
  return copysign(1, x) < 0;
}

Value sign(const Operand& x) {
  const Call scope("sign", x.where);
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
  const Call scope("cast", x.where);
  const Value typed = with_tier(x.value, std::max(Tier::rank_zero, ValueAccess::tier(x.value)));
  if (is_narrow_float(type)) return make_pointwise(Function::cast, type, {typed});
  // A float saturates, even one that the host knows, but such an integer must fit.
  return scope.result(
      with_tier(convert(is_float(typed.dtype()) ? typed : x.value, type), ValueAccess::tier(typed)));
}

Value bitcast(const Value& x, DType type, Where place) {
  const Call scope("bitcast", place);
  if (x.dtype() == boolean || type == boolean) fail("it takes and gives no booleans; use cast");
  if (size_of(x.dtype()) != size_of(type)) {
    fail("{} has {} bits, but {} has {}", to_string(x.dtype()), 8 * size_of(x.dtype()), to_string(type),
         8 * size_of(type));
  }
  const Value typed = with_tier(x, std::max(Tier::rank_zero, ValueAccess::tier(x)));
  return make_pointwise(Function::bitcast, type, {node_of(x).is_rounded ? typed : cast(x, x.dtype())});
}

Value uniform(const Value& seed, const Value& counter, Where place) {
  const Call scope("uniform", place);
  if (!is_integer(seed.dtype()) || !is_integer(counter.dtype())) {
    fail("the seed is {} and the counter {}, but both must be integers", to_string(seed.dtype()),
         to_string(counter.dtype()));
  }
  const Value word = dsl::apply(Function::philox, convert_all({seed, counter}, i64));
  return (cast(cast(with_tier(word, std::max(Tier::rank_zero, ValueAccess::tier(word))) >> 9, i32), f32) +
          0.5) *
         0x1p-23;
}

}  // namespace kerf
