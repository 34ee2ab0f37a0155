// The pointwise functions. Everything that kerf knows of one stands in its row of function_table.cpp.
#pragma once
#include <array>
#include <span>
#include <string_view>

#include "dsl/ir/scalar.hpp"
#include "kerf/value.hpp"

namespace kerf::dsl {

// clang-format off
enum class Function : std::uint8_t {
  convert, cast, bitcast, stop_gradient, where,
  add, subtract, multiply, absorbing_multiply, divide, negate, abs, floor_div, remainder, fmod, pow,
  minimum, maximum, less, less_equal, equal, not_equal,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right, philox,
  floor, ceil, trunc, round, copysign,
  exp, exp2, expm1, log, log2, log10, log1p, logaddexp, excess, sigmoid, silu, gelu, sqrt, rsqrt, cbrt, hypot,
  sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
  erf, erfc, lgamma, tgamma,
  order_key,
};
// clang-format on

enum class TypeRule : std::uint8_t {
  special,     // the op's builder decides
  arithmetic,  // the promoted type
  numeric,     // the same, but not boolean
  floating,    // the same, with f32 for integers
  bitwise,     // the same, but not a float
  ordering,    // the same, with a number past the type's range taken as the end of that range
  comparison,  // boolean, from operands in a type that holds both
};

/// What a derivative may use: the operands, the result and its cotangent.
struct Chain {
  const Values& operands;
  const Value& result;
  const Value& g;
};
using Derivative = Value (*)(const Chain&);

inline constexpr int max_function_arity = 3;

struct FunctionInfo {
  Function function;
  std::string_view name;
  int arity;
  TypeRule rule;
  /// CUDA source over operands {0}, {1} and {2}, where {f} is "f" in single precision, and the same on the
  /// host.
  std::string_view real_source = {};
  double (*real)(double, double) = nullptr;
  /// For integers. The result wraps to its dtype.
  std::string_view integer_source = {};
  std::int64_t (*integer)(std::int64_t, std::int64_t) = nullptr;
  /// The cotangent of each operand. Null where it is zero.
  std::array<Derivative, max_function_arity> by = {};
  /// Whether any float type that holds the operands holds the result too.
  bool is_exact = false;
  /// Whether its derivatives are constants, so that a cotangent of 0 gives 0 whatever the operands are.
  bool is_linear = false;
};

const FunctionInfo& info(Function);

/// Computes one element. Float results keep a double's precision, except those of `cast`.
/// `operand_type` is the dtype of the last operand.
Scalar evaluate(Function, DType result_type, DType operand_type, std::span<const Scalar> operands);

}  // namespace kerf::dsl
