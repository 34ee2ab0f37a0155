#include "importer/folding/element.hpp"

#include <algorithm>
#include <cmath>

#include "dsl/ir/call.hpp"
#include "dsl/ir/scalar.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "importer/limits.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// No tensor has a size of this magnitude.
constexpr std::int64_t huge = std::int64_t{1} << 53;

[[noreturn]] void refuse(const Node& node) {
  throw GraphError(fmt::format("it applies {} to a named size in {}, which is no integer arithmetic",
                               describe(node), to_string(node.operands.back()->dtype)));
}

// Truth values are the sizes 0 and 1.
Dim is_positive(const Dim& x) { return proves_at_most(x, 0) ? 0 : min(max(x, 0), 1); }
Dim magnitude(const Dim& x) { return max(x, -x); }
Dim is_nonzero(const Dim& x) { return is_positive(magnitude(x)); }
/// 1 or -1, and 1 for zero.
Dim sign_of(const Dim& x) { return 1 - 2 * is_positive(-x); }

Dim whole_power(const Node& node, const Dim& base, const Dim& exponent) {
  const std::int64_t count = exponent.constant().value_or(-1);
  if (count < 0 || count > max_size_weight) refuse(node);
  Dim result = 1;
  for (std::int64_t i = 0; i < count && is_tame(result); ++i) result = result * base;
  return result;
}

/// Sizes are taken to fit in i32, since a remainder would hide which name they are.
Dim wrapped(const Dim& x, DType type) {
  if (type == boolean) return is_nonzero(x);
  if (size_of(type) >= 4) return x;
  const std::int64_t low = lowest(type).integer();
  return (x - low) % (highest(type).integer() - low + 1) + low;
}

Dim on_sizes(const Node& node, const Dim& x, const Dim& y) {
  switch (node.function) {
    case Function::convert:
    case Function::floor:
    case Function::ceil:
    case Function::round: return x;
    case Function::add: return x + y;
    case Function::subtract: return x - y;
    case Function::multiply:
    case Function::absorbing_multiply: return x * y;
    case Function::negate: return -x;
    case Function::abs: return magnitude(x);
    case Function::floor_div: return x / y;
    case Function::remainder: return x % y;
    case Function::fmod: return sign_of(x) * (magnitude(x) % magnitude(y));
    case Function::pow: return whole_power(node, x, y);
    case Function::minimum: return min(x, y);
    case Function::maximum: return max(x, y);
    case Function::less: return is_positive(y - x);
    case Function::less_equal: return 1 - is_positive(x - y);
    case Function::equal: return 1 - is_nonzero(x - y);
    case Function::not_equal: return is_nonzero(x - y);
    default: break;
  }
  if (node.dtype != boolean) refuse(node);
  switch (node.function) {
    case Function::bit_and: return min(x, y);
    case Function::bit_or: return max(x, y);
    case Function::bit_xor: return magnitude(x - y);
    default: refuse(node);
  }
}

/// An operand beside a named size, as a whole number.
Dim whole(const Node& node, const Element& x, DType type) {
  if (x.divisor != 1) refuse(node);
  const auto bits = x.value.constant();
  if (!bits) return x.value;
  if (!is_float(type)) {
    // A comparison comes out the same with a smaller number.
    if (!is_tame(*bits) && info(node.function).rule != TypeRule::comparison)
      throw GraphError("it combines a named size with a number past 2^53");
    return std::clamp(*bits, -huge, huge);
  }
  const double real = Scalar::of_integer(*bits).real();
  if (real != std::trunc(real) || std::fabs(real) > huge) refuse(node);
  return static_cast<std::int64_t>(real);
}

Dim rounded(const Node& node, const Element& x) {
  if (node.function == Function::floor) return x.value / x.divisor;
  if (node.function == Function::ceil) return ceil_div(x.value, x.divisor);
  if (node.function != Function::convert || !is_integer(node.dtype)) refuse(node);
  return sign_of(x.value) * (magnitude(x.value) / x.divisor);
}

Element on_named(const Node& node, std::span<const Element> operands) {
  const DType type = node.operands.back()->dtype;
  if (is_narrow_float(node.dtype)) refuse(node);
  if (operands.size() == 1 && operands[0].divisor != 1) {
    if (node.function == Function::convert && is_float(node.dtype)) return operands[0];
    return {rounded(node, operands[0])};
  }
  const Dim y = whole(node, operands.back(), type);
  if (node.function == Function::where) return {y + operands[0].value * (whole(node, operands[1], type) - y)};
  const Dim x = whole(node, operands.front(), type);
  if (node.function != Function::divide) return {on_sizes(node, x, y)};
  const std::int64_t divisor = y.constant().value_or(0);
  if (divisor == 0) refuse(node);
  return {divisor > 0 ? x : -x, std::abs(divisor)};
}

/// The result of a minimum or maximum with a number beyond all sizes, such as INT64_MAX for an open end.
const Element* beside_extreme(const Node& node, std::span<const Element> operands) {
  if (info(node.function).rule != TypeRule::ordering || is_float(node.dtype)) return nullptr;
  for (std::size_t i = 0; i < 2; ++i) {
    const std::int64_t number = operands[i].value.constant().value_or(0);
    if (!is_tame(number)) return &operands[(number > 0) == (node.function == Function::maximum) ? i : 1 - i];
  }
  return nullptr;
}

Element on_constants(const Node& node, std::span<const Element> operands) {
  std::vector<Scalar> scalars;
  for (const Element& x : operands) scalars.push_back(Scalar::of_integer(offset_of(x.value)));
  const Scalar result = evaluate(node.function, node.dtype, node.operands.back()->dtype, scalars);
  return {(is_float(node.dtype) ? convert(result, f64, compute_type(node.dtype)) : result).integer()};
}

}  // namespace

Element apply_pointwise(const Node& node, std::span<const Element> operands) {
  if (node.function == Function::where && operands[0].value.constant())
    return operands[operands[0].value != 0 ? 1 : 2];
  if (std::ranges::all_of(operands, [](const Element& x) { return x.value.constant().has_value(); }))
    return on_constants(node, operands);
  if (const Element* winner = beside_extreme(node, operands)) return *winner;
  const Element result = on_named(node, operands);
  if (!is_tame(result.value)) throw GraphError("its expression of named sizes is too large");
  if (!is_float(node.dtype)) return {wrapped(result.value, node.dtype)};
  const auto constant = result.value.constant();
  return constant ? Element{Scalar::of_real(static_cast<double>(*constant)).integer()} : result;
}

bool is_tame(const Dim& x) {
  const auto is_small = [](std::int64_t number) { return number >= -huge && number <= huge; };
  std::int64_t atoms = 0;
  for (const Term& term : terms_of(x)) {
    for (const AtomRef& atom : term.factors) atoms += std::min(atom->tree_size, max_size_weight + 1);
  }
  return atoms <= max_size_weight && is_small(offset_of(x)) &&
         std::ranges::all_of(terms_of(x), is_small, &Term::coefficient);
}

}  // namespace kerf::importer
