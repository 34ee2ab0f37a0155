#include "dsl/ir/function_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "dsl/ops/build.hpp"
#include "dsl/symbolic/division.hpp"
#include "kerf/pointwise.hpp"

namespace kerf::dsl {
namespace {

using Int = std::int64_t;
using Bits = std::uint64_t;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;

double real_remainder(double x, double y) {
  const double rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

double real_floor_div(double x, double y) {
  if (y == 0 || std::isinf(x)) return std::floor(x / y);
  const double rest = std::fmod(x, y);
  return std::nearbyint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);
}

double real_logaddexp(double x, double y) {
  return x == y ? x + ln2 : (x < y ? y : x) + std::log1p(std::exp(-std::fabs(x - y)));
}

double real_absorbing_product(double x, double y) {
  return (x == 0 && std::isinf(y)) || (std::isinf(x) && y == 0) ? 0 : x * y;
}

Int integer_power(Int base, Int exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Bits result = 1;
  for (Bits square = base, left = exponent; left != 0; left >>= 1, square *= square) {
    if ((left & 1) != 0) result *= square;
  }
  return static_cast<Int>(result);
}

/// The share of `mine` in logaddexp(mine, other).
Value softmax_share(const Value& mine, const Value& other) {
  const Value margin = where(isinf(mine) & (mine == other), 0, mine - other);
  return where(mine == -HUGE_VAL, 0, sigmoid(margin));
}

[[noreturn]] Value no_derivative(const Chain&) { fail("the gamma functions have no derivative in kerf"); }

// A row reads as a formula in x and y, and a derivative as one in x, y, the result z and its cotangent g.
#define REAL(source, formula) source, [](double x, [[maybe_unused]] double y) -> double { return formula; }
#define INTEGER(source, formula) \
  source, [](Int x, [[maybe_unused]] Int y) { return static_cast<Int>(formula); }
#define NO_REAL {}, nullptr
#define NO_INTEGER {}, nullptr
#define D(formula)                                     \
  [](const Chain& chain) -> Value {                    \
    [[maybe_unused]] const auto& [x, y, z, g] = chain; \
    return formula;                                    \
  }
#define ROW(name, rule) Function::name, #name, TypeRule::rule
#define MATH(name) ROW(name, floating), REAL(#name "{f}({0})", std::name(x)), NO_INTEGER
#define MATH2(name) ROW(name, floating), REAL(#name "{f}({0}, {1})", std::name(x, y)), NO_INTEGER
#define BOTH(source, formula) REAL(source, formula), INTEGER(source, formula)
#define ROUNDING(name, call) ROW(name, numeric), REAL(#call "{f}({0})", std::call(x)), INTEGER("{0}", x)

// clang-format off
constexpr FunctionInfo table[] = {
    {ROW(convert, special), NO_REAL, NO_INTEGER, D(convert(g, x.dtype()))},
    {ROW(cast, special), NO_REAL, NO_INTEGER, D(convert(g, x.dtype()))},
    {ROW(stop_gradient, arithmetic), BOTH("{0}", x)},
    {ROW(where, special), NO_REAL, NO_INTEGER},

    {ROW(add, arithmetic), REAL("{0} + {1}", x + y), INTEGER("wrapping_add({0}, {1})", Bits(x) + y), D(g), D(g)},
    {ROW(subtract, numeric), REAL("{0} - {1}", x - y), INTEGER("wrapping_subtract({0}, {1})", Bits(x) - y), D(g), D(-g)},
    {ROW(multiply, arithmetic), REAL("{0} * {1}", x * y), INTEGER("wrapping_multiply({0}, {1})", Bits(x) * y),
     D(g * y), D(g * x)},
    {ROW(absorbing_multiply, arithmetic), REAL("absorbing_multiply({0}, {1})", real_absorbing_product(x, y)),
     INTEGER("wrapping_multiply({0}, {1})", Bits(x) * y), D(absorbing_product(g, y)), D(absorbing_product(g, x))},
    {ROW(divide, floating), REAL("{0} / {1}", x / y), NO_INTEGER, D(g / y), D(-g * (z / y))},
    {ROW(negate, numeric), REAL("-{0}", -x), INTEGER("wrapping_negate({0})", 0 - Bits(x)), D(-g)},
    {ROW(abs, numeric), REAL("fabs{f}({0})", std::fabs(x)),
     INTEGER("{0} < 0 ? wrapping_negate({0}) : {0}", x < 0 ? 0 - Bits(x) : Bits(x)), D(g * sign(x))},
    {ROW(floor_div, numeric), REAL("real_floor_div({0}, {1})", real_floor_div(x, y)),
     INTEGER("floor_quotient({0}, {1})", floor_quotient(x, y))},
    {ROW(remainder, numeric), REAL("real_remainder({0}, {1})", real_remainder(x, y)),
     INTEGER("floor_remainder({0}, {1})", floor_remainder(x, y)), D(g), D(-g * floor_div(x, y))},
    {ROW(fmod, numeric), REAL("fmod{f}({0}, {1})", std::fmod(x, y)),
     INTEGER("truncated_remainder({0}, {1})", y == 0 || y == -1 ? 0 : x % y), D(g), D(-g * trunc(x / y))},
    {ROW(pow, numeric), REAL("pow{f}({0}, {1})", std::pow(x, y)), INTEGER("integer_power({0}, {1})", integer_power(x, y)),
     D(where(y == 0, 0, g * y * pow(x, y - 1))), D(where((x == 0) & (y >= 0), 0, g * z * log(x)))},

    {ROW(minimum, ordering), REAL("minimum({0}, {1})", x <= y || std::isnan(x) ? x : y),
     INTEGER("minimum({0}, {1})", std::min(x, y)),
     D(where((x <= y) | isnan(x), g, 0)), D(where((x <= y) | isnan(x), 0, g))},
    {ROW(maximum, ordering), REAL("maximum({0}, {1})", x >= y || std::isnan(x) ? x : y),
     INTEGER("maximum({0}, {1})", std::max(x, y)),
     D(where((x >= y) | isnan(x), g, 0)), D(where((x >= y) | isnan(x), 0, g))},
    {ROW(less, comparison), BOTH("{0} < {1}", x < y)},
    {ROW(less_equal, comparison), BOTH("{0} <= {1}", x <= y)},
    {ROW(equal, comparison), BOTH("{0} == {1}", x == y)},
    {ROW(not_equal, comparison), BOTH("{0} != {1}", x != y)},

    {ROW(bit_and, bitwise), NO_REAL, INTEGER("{0} & {1}", x & y)},
    {ROW(bit_or, bitwise), NO_REAL, INTEGER("{0} | {1}", x | y)},
    {ROW(bit_xor, bitwise), NO_REAL, INTEGER("{0} ^ {1}", x ^ y)},
    {ROW(bit_not, bitwise), NO_REAL, INTEGER("~{0}", ~x)},
    {ROW(shift_left, bitwise), NO_REAL, INTEGER("shift_left({0}, {1})", Bits(y) < 64 ? Bits(x) << y : 0)},
    {ROW(shift_right, bitwise), NO_REAL, INTEGER("shift_right({0}, {1})", x >> std::min<Bits>(y, 63))},

    {ROUNDING(floor, floor)},
    {ROUNDING(ceil, ceil)},
    {ROUNDING(trunc, trunc)},
    {ROUNDING(round, rint)},
    {MATH2(copysign), D(g * sign(x) * sign(z))},

    {MATH(exp), D(g * z)},
    {MATH(exp2), D(g * z * ln2)},
    {MATH(expm1), D(g * exp(x))},
    {MATH(log), D(g / x)},
    {MATH(log2), D(g / (x * ln2))},
    {MATH(log10), D(g / (x * ln10))},
    {MATH(log1p), D(g / (x + 1))},
    {ROW(logaddexp, floating), REAL("logaddexp({0}, {1})", real_logaddexp(x, y)), NO_INTEGER,
     D(g * softmax_share(x, y)), D(g * softmax_share(y, x))},
    {ROW(sigmoid, floating), REAL("1 / (1 + exp{f}(-{0}))", 1 / (1 + std::exp(-x))), NO_INTEGER, D(g * z * (1 - z))},
    {MATH(sqrt), D(g / (2 * z))},
    {ROW(rsqrt, floating), REAL("rsqrt{f}({0})", 1 / std::sqrt(x)), NO_INTEGER, D(-0.5 * g * z * z * z)},
    {MATH(cbrt), D(g / (3 * z * z))},
    {MATH2(hypot), D(g * x / z), D(g * y / z)},

    {MATH(sin), D(g * cos(x))},
    {MATH(cos), D(-g * sin(x))},
    {MATH(tan), D(g * (1 + z * z))},
    {MATH(asin), D(g * rsqrt(1 - x * x))},
    {MATH(acos), D(-g * rsqrt(1 - x * x))},
    {MATH(atan), D(g / (1 + x * x))},
    {MATH2(atan2), D(g * y / (x * x + y * y)), D(-g * x / (x * x + y * y))},
    {MATH(sinh), D(g * cosh(x))},
    {MATH(cosh), D(g * sinh(x))},
    {MATH(tanh), D(g * (1 - z * z))},
    {MATH(asinh), D(g * rsqrt(x * x + 1))},
    {MATH(acosh), D(g * rsqrt(x * x - 1))},
    {MATH(atanh), D(g / (1 - x * x))},

    {MATH(erf), D(g * (2 * inv_sqrtpi) * exp(-x * x))},
    {MATH(erfc), D(g * (-2 * inv_sqrtpi) * exp(-x * x))},
    {MATH(lgamma), no_derivative},
    {MATH(tgamma), no_derivative},

    // An integer in the order of top-k. Only codegen makes it, so the host never computes one.
    {ROW(order_key, ordering), "order_key({0})", nullptr, "{0}"},
};
// clang-format on

static_assert(std::size(table) == static_cast<std::size_t>(Function::order_key) + 1);
static_assert(std::ranges::is_sorted(table, {}, &FunctionInfo::function));

}  // namespace

const FunctionInfo& info(Function function) { return table[static_cast<std::size_t>(function)]; }

Scalar evaluate(Function function, DType result_type, DType operand_type, std::span<const Scalar> operands) {
  Scalar x = operands.front();
  Scalar y = operands.back();
  if (function == Function::where) return x.integer() != 0 ? operands[1] : y;
  if (function == Function::convert) return convert(x, operand_type, compute_type(result_type));
  if (function == Function::cast) return convert(x, operand_type, result_type);
  const FunctionInfo& row = info(function);
  if (!is_float(operand_type)) {
    return convert(Scalar::of_integer(row.integer(x.integer(), y.integer())), i64, result_type);
  }
  if (rounds_operands(row.rule)) {
    x = convert(x, f64, operand_type);
    y = convert(y, f64, operand_type);
  }
  const Scalar result = Scalar::of_real(row.real(x.real(), y.real()));
  return result_type == boolean ? convert(result, f64, boolean) : result;
}

}  // namespace kerf::dsl
