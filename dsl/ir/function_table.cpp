#include "dsl/ir/function_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "dsl/ir/dtype_table.hpp"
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
using std::numbers::sqrt2;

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

/// Word `place % 4` of block `place / 4` of Philox4x32-10.
std::uint32_t philox_word(Bits key, Bits place) {
  using Word = std::uint32_t;
  std::array<Word, 4> words{static_cast<Word>(place >> 2), static_cast<Word>(place >> 34), 0, 0};
  for (Word round = 0; round < 10; ++round) {
    const Bits first = Bits{0xD2511F53} * words[0];
    const Bits second = Bits{0xCD9E8D57} * words[2];
    words = {static_cast<Word>((second >> 32) ^ words[1] ^ (key + round * 0x9E3779B9)),
             static_cast<Word>(second),
             static_cast<Word>((first >> 32) ^ words[3] ^ ((key >> 32) + round * 0xBB67AE85)),
             static_cast<Word>(first)};
  }
  return words.at(place % 4);
}

/// The share of `mine` in logaddexp(mine, other).
Value softmax_share(const Value& mine, const Value& other) {
  const Value margin = where(isinf(mine) & (mine == other), 0, mine - other);
  return where(mine == -HUGE_VAL, 0, sigmoid(margin));
}

/// sigmoid(x) and its derivative. As z (1 - z) that would be 0 wherever z rounds to 1, so both come from the
/// sigmoid of -|x|.
struct Sigmoid {
  explicit Sigmoid(const Value& x)
      : lesser(sigmoid(where(x < 0, x, -x))),
        value(where(x < 0, lesser, 1 - lesser)),
        slope(lesser * (1 - lesser)) {}
  Value lesser;
  Value value;
  Value slope;
};

Value silu_slope(const Value& x) {
  const Sigmoid gate(x);
  return gate.value + absorbing_product(x, gate.slope);
}

/// Two numbers as multiples of the larger, so that their squares neither overflow nor vanish.
struct Scaled {
  Scaled(const Value& a, const Value& b)
      : size(stop_gradient(maximum(abs(a), abs(b)))), x(share(a)), y(share(b)), squares(x * x + y * y) {}
  Value share(const Value& own) const {
    return where(isinf(own), sign(own), own / where(size == 0, 1, size));
  }
  /// own / hypot(x, y), and own / (x^2 + y^2) in the original scale. Both are 0 at the origin.
  Value over_length(const Value& own) const { return own * rsqrt(where(size == 0, 1, squares)); }
  Value over_squares(const Value& own) const {
    return own / where(size == 0, 1, squares) / where(size == 0, 1, size);
  }
  Value size;
  Value x;
  Value y;
  Value squares;
};

Value hypot_slope(const Value& own, const Value& other) {
  const Scaled scaled(own, other);
  return scaled.over_length(scaled.x);
}

/// own / (own^2 + other^2).
Value angle_slope(const Value& own, const Value& other) {
  const Scaled scaled(own, other);
  return scaled.over_squares(scaled.x);
}

Value gelu_slope(const Value& x) {
  return 0.5 * erfc(x * (-sqrt2 / 2)) + absorbing_product(x, exp(-0.5 * x * x) * (inv_sqrtpi / sqrt2));
}

/// An activation that is x times a factor is 0 long before this, and at -inf it would be NaN.
double above_infinity(double x) { return std::max(x, -1e4); }

[[noreturn]] Value no_derivative(const Chain&) { fail("the gamma functions have no derivative in kerf"); }

// A row reads as a formula in x and y, and a derivative as one in x, y, the result z and its cotangent g.
#define REAL(source, formula) source, [](double x, [[maybe_unused]] double y) -> double { return formula; }
#define INTEGER(source, formula) \
  source, [](Int x, [[maybe_unused]] Int y) { return static_cast<Int>(formula); }
#define NO_REAL {}, nullptr
#define NO_INTEGER {}, nullptr
#define D(formula)                                                       \
  [](const Chain& chain) -> Value {                                      \
    [[maybe_unused]] const auto& [operands, z, g] = chain;               \
    [[maybe_unused]] const Value &x = operands[0], &y = operands.back(); \
    return formula;                                                      \
  }
#define ROW(name, arity, rule) Function::name, #name, arity, TypeRule::rule
#define MATH(name) ROW(name, 1, floating), REAL(#name "{f}({0})", std::name(x)), NO_INTEGER
#define MATH2(name) ROW(name, 2, floating), REAL(#name "{f}({0}, {1})", std::name(x, y)), NO_INTEGER
#define BOTH(source, formula) REAL(source, formula), INTEGER(source, formula)
#define ROUNDING(name, call) \
  ROW(name, 1, numeric), REAL(#call "{f}({0})", std::call(x)), INTEGER("{0}", x), {}, exact

// The last two columns.
constexpr bool exact = true;
constexpr bool inexact = false;
constexpr bool linear = true;

// clang-format off
constexpr FunctionInfo table[] = {
    {ROW(convert, 1, special), NO_REAL, NO_INTEGER, {D(convert(g, arithmetic_type(x.dtype())))}, exact, linear},
    {ROW(cast, 1, special), NO_REAL, NO_INTEGER, {D(convert(g, arithmetic_type(x.dtype())))}, exact, linear},
    {ROW(bitcast, 1, special)},
    {ROW(stop_gradient, 1, arithmetic), BOTH("{0}", x), {}, exact},
    {ROW(where, 3, special), "{0} ? {1} : {2}", nullptr, "{0} ? {1} : {2}", nullptr,
     {nullptr, D(where(x, g, 0)), D(where(x, 0, g))}, exact, linear},

    {ROW(add, 2, arithmetic), REAL("{0} + {1}", x + y), INTEGER("wrapping_add({0}, {1})", Bits(x) + y),
     {D(g), D(g)}, inexact, linear},
    {ROW(subtract, 2, numeric), REAL("{0} - {1}", x - y), INTEGER("wrapping_subtract({0}, {1})", Bits(x) - y),
     {D(g), D(-g)}, inexact, linear},
    {ROW(multiply, 2, arithmetic), REAL("{0} * {1}", x * y), INTEGER("wrapping_multiply({0}, {1})", Bits(x) * y),
     {D(g * y), D(g * x)}},
    {ROW(absorbing_multiply, 2, arithmetic), REAL("absorbing_multiply({0}, {1})", real_absorbing_product(x, y)),
     INTEGER("wrapping_multiply({0}, {1})", Bits(x) * y), {D(absorbing_product(g, y)), D(absorbing_product(g, x))}},
    {ROW(divide, 2, floating), REAL("{0} / {1}", x / y), NO_INTEGER, {D(g / y), D(-g * (z / y))}},
    {ROW(negate, 1, numeric), REAL("-{0}", -x), INTEGER("wrapping_negate({0})", 0 - Bits(x)), {D(-g)}, exact, linear},
    {ROW(abs, 1, numeric), REAL("fabs{f}({0})", std::fabs(x)),
     INTEGER("{0} < 0 ? wrapping_negate({0}) : {0}", x < 0 ? 0 - Bits(x) : Bits(x)), {D(g * sign(x))}, exact},
    {ROW(floor_div, 2, numeric), REAL("real_floor_div({0}, {1})", real_floor_div(x, y)),
     INTEGER("floor_quotient({0}, {1})", floor_quotient(x, y))},
    {ROW(remainder, 2, numeric), REAL("real_remainder({0}, {1})", real_remainder(x, y)),
     INTEGER("floor_remainder({0}, {1})", floor_remainder(x, y)), {D(g), D(-g * floor_div(x, y))}},
    {ROW(fmod, 2, numeric), REAL("fmod{f}({0}, {1})", std::fmod(x, y)),
     INTEGER("truncated_remainder({0}, {1})", y == 0 || y == -1 ? 0 : x % y), {D(g), D(-g * round((x - z) / y))}},
    {ROW(pow, 2, numeric), REAL("pow{f}({0}, {1})", std::pow(x, y)), INTEGER("integer_power({0}, {1})", integer_power(x, y)),
     {D(where(y == 0, 0, g * absorbing_product(y, pow(x, y - 1)))),
      D(where((x == 0) & (y >= 0), 0, g * absorbing_product(z, log(x))))}},

    {ROW(minimum, 2, ordering), REAL("minimum({0}, {1})", x <= y || std::isnan(x) ? x : y),
     INTEGER("minimum({0}, {1})", std::min(x, y)),
     {D(where((x <= y) | isnan(x), g, 0)), D(where((x <= y) | isnan(x), 0, g))}, exact, linear},
    {ROW(maximum, 2, ordering), REAL("maximum({0}, {1})", x >= y || std::isnan(x) ? x : y),
     INTEGER("maximum({0}, {1})", std::max(x, y)),
     {D(where((x >= y) | isnan(x), g, 0)), D(where((x >= y) | isnan(x), 0, g))}, exact, linear},
    {ROW(less, 2, comparison), BOTH("{0} < {1}", x < y)},
    {ROW(less_equal, 2, comparison), BOTH("{0} <= {1}", x <= y)},
    {ROW(equal, 2, comparison), BOTH("{0} == {1}", x == y)},
    {ROW(not_equal, 2, comparison), BOTH("{0} != {1}", x != y)},

    {ROW(bit_and, 2, bitwise), NO_REAL, INTEGER("{0} & {1}", x & y)},
    {ROW(bit_or, 2, bitwise), NO_REAL, INTEGER("{0} | {1}", x | y)},
    {ROW(bit_xor, 2, bitwise), NO_REAL, INTEGER("{0} ^ {1}", x ^ y)},
    {ROW(bit_not, 1, bitwise), NO_REAL, INTEGER("~{0}", ~x)},
    {ROW(shift_left, 2, bitwise), NO_REAL, INTEGER("shift_left({0}, {1})", Bits(y) < 64 ? Bits(x) << y : 0)},
    {ROW(shift_right, 2, bitwise), NO_REAL, INTEGER("shift_right({0}, {1})", x >> std::min<Bits>(y, 63))},

    {ROW(philox, 2, bitwise), NO_REAL, INTEGER("philox_word({0}, {1})", philox_word(x, y))},
    {ROUNDING(floor, floor)},
    {ROUNDING(ceil, ceil)},
    {ROUNDING(trunc, trunc)},
    {ROUNDING(round, rint)},
    {MATH2(copysign), {D(g * sign(x) * sign(z))}, exact},

    {MATH(exp), {D(g * z)}},
    {MATH(exp2), {D(g * z * ln2)}},
    {MATH(expm1), {D(g * exp(x))}},
    {MATH(log), {D(g / x)}},
    {MATH(log2), {D(g / (x * ln2))}},
    {MATH(log10), {D(g * (1 / ln10) / x)}},
    {MATH(log1p), {D(g / (x + 1))}},
    {ROW(logaddexp, 2, floating), REAL("logaddexp({0}, {1})", real_logaddexp(x, y)), NO_INTEGER,
     {D(g * softmax_share(x, y)), D(g * softmax_share(y, x))}},
    // x - y for a y that is the largest of some values and has no gradient, but 0 where that would be NaN.
    {ROW(excess, 2, floating), REAL("fmin{f}({0} - {1}, 0)", std::fmin(x - y, 0)), NO_INTEGER, {D(g)}},
    {ROW(sigmoid, 1, floating), REAL("sigmoid({0})", 1 / (1 + std::exp(-x))), NO_INTEGER,
     {D(g * Sigmoid(x).slope)}},
    {ROW(silu, 1, floating), REAL("silu({0})", above_infinity(x) / (1 + std::exp(-x))), NO_INTEGER,
     {D(g * silu_slope(x))}},
    {ROW(gelu, 1, floating), REAL("gelu({0})", 0.5 * above_infinity(x) * std::erfc(x * (-sqrt2 / 2))), NO_INTEGER,
     {D(g * gelu_slope(x))}},
    {MATH(sqrt), {D(g / (2 * z))}},
    {ROW(rsqrt, 1, floating), REAL("rsqrt{f}({0})", 1 / std::sqrt(x)), NO_INTEGER, {D(-0.5 * g * z * z * z)}},
    {MATH(cbrt), {D(g / (3 * z * z))}},
    {MATH2(hypot), {D(g * hypot_slope(x, y)), D(g * hypot_slope(y, x))}},

    {MATH(sin), {D(g * cos(x))}},
    {MATH(cos), {D(-g * sin(x))}},
    {MATH(tan), {D(g * (1 + z * z))}},
    {MATH(asin), {D(g * rsqrt((1 - x) * (1 + x)))}},
    {MATH(acos), {D(-g * rsqrt((1 - x) * (1 + x)))}},
    {MATH(atan), {D(g / (1 + x * x))}},
    {MATH2(atan2), {D(g * angle_slope(y, x)), D(-g * angle_slope(x, y))}},
    {MATH(sinh), {D(g * cosh(x))}},
    {MATH(cosh), {D(g * sinh(x))}},
    {MATH(tanh), {D(g * (4 * Sigmoid(2 * x).slope))}},
    {MATH(asinh), {D(g / hypot(x, 1))}},
    {MATH(acosh), {D(g * (rsqrt(x - 1) * rsqrt(x + 1)))}},
    {MATH(atanh), {D(g / ((1 - x) * (1 + x)))}},

    {MATH(erf), {D(g * (2 * inv_sqrtpi) * exp(-x * x))}},
    {MATH(erfc), {D(g * (-2 * inv_sqrtpi) * exp(-x * x))}},
    {MATH(lgamma), {no_derivative}},
    {MATH(tgamma), {no_derivative}},

    // An integer in the order of top-k. Only codegen makes it, so the host never computes one.
    {ROW(order_key, 1, ordering), "order_key({0})", nullptr, "{0}"},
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
  if (function == Function::bitcast) {
    Bits bits = 0;
    store(&bits, operand_type, x);
    return load(&bits, result_type);
  }
  const FunctionInfo& row = info(function);
  if (!is_float(operand_type)) {
    return convert(Scalar::of_integer(row.integer(x.integer(), y.integer())), i64, result_type);
  }
  if (row.rule == TypeRule::ordering || row.rule == TypeRule::comparison) {
    // A caller may hold more digits than a device does, and those must decide nothing.
    x = convert(x, f64, compute_type(operand_type));
    y = convert(y, f64, compute_type(operand_type));
  }
  const Scalar result = Scalar::of_real(row.real(x.real(), y.real()));
  return result_type == boolean ? convert(result, f64, boolean) : result;
}

}  // namespace kerf::dsl
