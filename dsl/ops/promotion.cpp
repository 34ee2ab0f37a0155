// Type promotion, as PyTorch does it, but that no number silently wraps.
#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "dsl/ops/build.hpp"
#include "kerf/pointwise.hpp"

namespace kerf::dsl {
namespace {

DType wider(DType a, DType b) {
  if (a != b && is_float(a) && is_float(b))
    std::tie(a, b) = std::pair(arithmetic_type(a), arithmetic_type(b));
  if (std::pair(info(a).kind, size_of(a)) > std::pair(info(b).kind, size_of(b))) std::swap(a, b);
  if (a == b || info(a).kind != info(b).kind || size_of(a) != size_of(b)) return b;
  return is_float(a) ? f32 : i16;  // f16 with bf16, and u8 with i8
}

/// A size, an integer scalar, or a double that was made of those.
bool is_like_python_number(const Value& x) {
  return node_of(x).op != Op::literal &&
         (is_integer(x.dtype()) || (x.dtype() == f64 && ValueAccess::tier(x) == Tier::literal));
}

/// Whether a float result of these operands is a double that, like a literal, widens no tensor.
bool gives_plain_double(const Values& operands) {
  const auto is_real = [](const Value& x) { return is_float(x.dtype()); };
  return std::ranges::all_of(operands, is_host_number) &&
         (std::ranges::any_of(operands, is_like_python_number) || std::ranges::none_of(operands, is_real));
}

/// Whether converting `x` to this integer type can never change it.
bool always_fits(const Value& x, DType type) {
  const std::optional<Scalar> value = known_value(x);
  return value ? fits(*value, x.dtype(), type) : holds_all(type, x.dtype());
}

bool is_zero_or_infinite(double x) { return x == 0 || std::isinf(x); }

/// Only the run can tell whether such a number is too large or too small for f32.
bool is_run_time_double(const Value& x) {
  const auto is_double_scalar = [](const Node* node) { return node->op == Op::scalar && node->dtype == f64; };
  return is_host_number(x) && x.dtype() == f64 &&
         std::ranges::any_of(reachable_from(&node_of(x)), is_double_scalar);
}

/// A type in which these compare exactly, where their promoted type would change one of them.
DType type_for_comparing(const Values& operands, DType promoted) {
  const auto changes = [&](const Value& x) {
    if (!is_float(promoted)) return !always_fits(x, promoted);
    // f32 would round large integers, though they meet only a number.
    if (is_integer(x.dtype()) && !is_host_number(x))
      return size_of(x.dtype()) >= 4 && std::ranges::any_of(operands, is_host_number);
    const std::optional<Scalar> value = known_value(x);
    return value && x.dtype() == f64 && !is_zero_or_infinite(value->real()) &&
           is_zero_or_infinite(convert(*value, f64, compute_type(promoted)).real());
  };
  return std::ranges::none_of(operands, changes) ? promoted : is_float(promoted) ? f64 : i64;
}

/// An operand of a minimum or maximum of integers. Past the end at which it could not win, it is that end.
Value within_range(const Value& x, DType type, Function function) {
  if (always_fits(x, type)) return x;
  const bool is_minimum = function == Function::minimum;
  const std::int64_t end = is_minimum ? info(type).highest : info(type).lowest;
  if (const std::optional<Scalar> value = known_value(x))
    return is_minimum ? std::min(value->integer(), end) : std::max(value->integer(), end);
  const Value wide = convert(x, i64);
  // The host refuses a number past the other end. A tensor can only be held at it.
  return is_host_number(x) ? apply(function, {wide, end})
                           : clamp(wide, info(type).lowest, info(type).highest);
}

}  // namespace

DType promote(const Values& values) {
  std::array<std::optional<DType>, 4> by_tier;
  for (const Value& x : values) {
    auto& widest = by_tier.at(static_cast<std::size_t>(ValueAccess::tier(x)));
    widest = wider(widest.value_or(x.dtype()), x.dtype());
  }
  std::optional<DType> result;
  for (auto tier = std::ssize(by_tier) - 1; tier >= 0; --tier) {
    const std::optional<DType> type = by_tier.at(tier);
    if (!type || (result && info(*type).kind <= info(*result).kind)) continue;
    // A double literal beside integers asks for a float, not for f64.
    result = result && tier == 0 && is_float(*type) ? f32 : *type;
  }
  return result.value_or(f32);
}

Values promoted_operands(Function function, const Values& given) {
  const TypeRule rule = info(function).rule;
  Values operands = given;
  DType type = arithmetic_type(promote(operands));
  if (rule == TypeRule::numeric && type == boolean) fail("it takes no boolean operands; cast them first");
  if (rule == TypeRule::bitwise && is_float(type))
    fail("it takes integers or booleans, not {}", to_string(type));
  if (rule == TypeRule::floating && !is_float(type)) type = f32;
  if (is_float(type) && gives_plain_double(operands)) {
    for (Value& x : operands) x = x.dtype() == f64 ? x : with_tier(convert(x, f64), Tier::literal);
    return operands;
  }
  if (rule == TypeRule::ordering && is_integer(type)) {
    for (Value& x : operands) x = within_range(x, type, function);
  }
  if (rule != TypeRule::comparison) return convert_all(operands, type);
  operands = convert_all(operands, type_for_comparing(operands, type));
  for (const int side : {0, 1}) {
    const Value& other = operands[1 - side];
    if (is_host_number(operands[side]) && !is_host_number(other) && node_of(other).is_rounded)
      operands[side] = rounded_for_comparison(operands[side]);
  }
  for (const int side : {0, 1}) {
    if (operands[side].dtype() == f64 || !is_run_time_double(given[side])) continue;
    const Value& rounded = operands[side];
    operands[side] = where(isinf(rounded) | (rounded == 0), given[side], convert(rounded, f64));
    operands[1 - side] = convert(operands[1 - side], f64);
  }
  return operands;
}

Value rounded_for_comparison(const Value& x) {
  if (node_of(x).is_rounded) return x;
  if (const std::optional<Scalar> value = known_value(x)) {
    const Scalar rounded = convert(*value, f32, x.dtype());
    return is_zero_or_infinite(rounded.real()) ? x : with_tier(literal(rounded, x.dtype()), Tier::literal);
  }
  const Value rounded = cast(x, x.dtype());
  return where(isinf(rounded) | (rounded == 0), x, rounded);
}

std::optional<Scalar> known_value(const Value& x) {
  const Node& node = node_of(x);
  if (node.op == Op::literal) return node.value;
  if (node.op == Op::size && node.dims[0].constant()) return Scalar::of_integer(offset_of(node.dims[0]));
  return std::nullopt;
}

Value convert(const Value& x, DType type) {
  if (x.dtype() == type) return x;
  const bool must_fit =
      is_host_number(x) && is_integer(type) && (is_float(x.dtype()) || !holds_all(type, x.dtype()));
  const std::optional<Scalar> value = known_value(x);
  if (is_fp8(type)) {
    return with_tier(value ? literal(convert(*value, x.dtype(), type), type) : cast(x, type),
                     ValueAccess::tier(x));
  }
  if (value && must_fit && !fits(*value, x.dtype(), type)) fail("{}", misfit_text(*value, x.dtype(), type));
  const Value converted = value ? literal(convert(*value, x.dtype(), compute_type(type)), type)
                                : make({.op = Op::pointwise,
                                        .dtype = type,
                                        .shape = x.shape(),
                                        .function = Function::convert,
                                        .must_fit = must_fit},
                                       {x});
  return with_tier(converted, ValueAccess::tier(x));
}

Values convert_all(Values values, DType type) {
  for (Value& x : values) x = convert(x, type);
  return values;
}

Value to_float(const Value& x) { return convert(x, is_float(x.dtype()) ? arithmetic_type(x.dtype()) : f32); }

}  // namespace kerf::dsl
