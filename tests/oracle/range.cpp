#include "oracle/range.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace kerf::oracle {
namespace {

struct Format {
  int digits;
  int largest_exponent;
  int smallest_exponent() const { return 1 - largest_exponent; }
};

Format format_of(DType type) {
  if (type == f16) return {11, 15};
  return type == f64 ? Format{53, 1023} : Format{type == bf16 ? 8 : 24, 127};
}

/// Rounds to the digits of a type, as if that had no largest value.
Real to_digits(Real x, DType type, Real (*to_whole)(Real)) {
  if (x == 0 || !std::isfinite(x)) return x;
  const Format format = format_of(type);
  const int last_place = std::max(std::ilogb(x), format.smallest_exponent()) + 1 - format.digits;
  return std::ldexp(to_whole(std::ldexp(x, -last_place)), last_place);
}

Real rounded_down(Real x, DType type) {
  const Real largest = limits_of(type).high;
  if (x < -largest) return -infinity;
  return x == infinity ? x : std::min(to_digits(x, type, floorl), largest);
}

template <class Operation>
Range at_corners(const Range& a, const Range& b, Operation operation) {
  if (a.is_nan() || b.is_nan()) return no_number;
  if (a.is_point() && b.is_point()) return operation(a.low, b.low);
  Range result = no_number;
  for (const Real x : {a.low, a.high}) {
    for (const Real y : {b.low, b.high}) {
      if (std::isnan(operation(x, y))) return Range::anything();
      result = hull(result, operation(x, y));
    }
  }
  return {result.low, result.high, a.may_be_nan || b.may_be_nan};
}

}  // namespace

Range::Range(Real exactly) : low(exactly), high(exactly), may_be_nan(std::isnan(exactly)) {
  if (may_be_nan) *this = {infinity, -infinity, true};
}

bool Range::holds(Real x) const { return std::isnan(x) ? may_be_nan : low <= x && x <= high; }
Real Range::magnitude() const { return std::max(std::fabs(low), std::fabs(high)); }

Range hull(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.may_be_nan || b.may_be_nan};
}

Range operator+(const Range& a, const Range& b) { return at_corners(a, b, std::plus()); }
Range operator-(const Range& a, const Range& b) { return at_corners(a, b, std::minus()); }

Range operator*(const Range& a, const Range& b) {
  Range product = at_corners(a, b, std::multiplies());
  product.may_be_nan |= (a.holds(0) && !b.is_finite()) || (b.holds(0) && !a.is_finite());
  return product;
}

// A range does not know the sign of a zero.
Range operator/(const Range& a, const Range& b) {
  return b.holds(0) ? Range::anything() : at_corners(a, b, std::divides());
}

Range squared(const Range& x) {
  return image([](Real y) { return y * y; }, x);
}

Range image(Real (*f)(Real), const Range& x) {
  if (x.is_nan()) return x;
  if (x.is_point()) return f(x.low);
  Range result = hull(f(x.low), f(x.high));
  // Where gelu, silu and the derivatives of those and of others turn.
  for (const Real turn :
       {0.0L, -0.7517915247L, -1.2784645428L, 1.4142135624L, -1.4142135624L, 2.3993572805L, -2.3993572805L}) {
    if (x.holds(turn)) result = hull(result, f(turn));
  }
  return result.may_be_nan ? Range::anything() : Range(result.low, result.high, x.may_be_nan);
}

Range is_less(const Range& a, const Range& b) {
  if (a.is_nan() || b.is_nan() || a.low >= b.high) return 0;
  return a.high < b.low && !a.may_be_nan && !b.may_be_nan ? Range(1) : Range(0, 1);
}

Range is_equal(const Range& a, const Range& b) {
  if (a.is_nan() || b.is_nan() || a.high < b.low || b.high < a.low) return 0;
  return a.is_point() && b.is_point() ? Range(1) : Range(0, 1);
}

Range limits_of(DType type) {
  if (type == boolean || type == u8) return {0, type == u8 ? 255.0L : 1.0L};
  if (!is_float(type)) {
    const Real half = std::ldexp(1.0L, 8 * static_cast<int>(size_of(type)) - 1);
    return {-half, half - 1};
  }
  const Format format = format_of(type);
  const Real largest = std::ldexp(2 - std::ldexp(1.0L, 1 - format.digits), format.largest_exponent);
  return {-largest, largest};
}

DType working_type(DType type) { return type == f16 || type == bf16 ? f32 : type; }
Real epsilon(DType type) { return type == f64 ? 0x1p-52L : 0x1p-23L; }

Real nearest(Real x, DType type) {
  const Real result = to_digits(x, type, nearbyintl);
  return std::fabs(result) > limits_of(type).high ? std::copysign(infinity, x) : result;
}

Range nearest(const Range& x, DType type) {
  return {nearest(x.low, type), nearest(x.high, type), x.may_be_nan};
}

Range rounded(const Range& x, DType type) {
  return {rounded_down(x.low, working_type(type)), -rounded_down(-x.high, working_type(type)), x.may_be_nan};
}

Range approximate(const Range& x, DType type, Real roundings) {
  const Real vague = std::ldexp(1.0L, format_of(working_type(type)).smallest_exponent() + 12);
  const auto lowered = [&](Real end) {
    if (end == 0 || std::isinf(end)) return end;
    const Real lower = end - std::fabs(end) * roundings * epsilon(type) - vague;
    return end > 0 ? std::max(lower, 0.0L) : lower;
  };
  return rounded({lowered(x.low), -lowered(-x.high), x.may_be_nan}, type);
}

void Total::add(const Range& term) {
  exact_ = exact_ + term;
  ++count_;
  nonzero_ += term.is(0) ? 0 : 1;
  if (term.low < infinity && term.high > -infinity) magnitudes_ += term.magnitude();
  are_whole_ &= term.is(std::floor(term.low));
}

Range Total::with_error(DType type) const {
  if (nonzero_ <= 1 || exact_.is_nan() || (are_whole_ && magnitudes_ * epsilon(type) <= 1)) return exact_;
  const Real error = nonzero_ * epsilon(type) * magnitudes_;
  return exact_ + Range(-error, error);
}

Range Total::in(DType type) const {
  const bool may_overflow = nonzero_ > 1 && magnitudes_ > limits_of(working_type(type)).high / 2;
  return may_overflow ? Range::anything() : rounded(with_error(type), type);
}

Range Total::mean_in(DType type) const {
  if (count_ == 0) return no_number;
  // Terms near underflow may be lost, whatever their sign.
  const Real vague = approximate(std::numeric_limits<Real>::min(), type).high;
  return approximate(with_error(type) / count_ + Range(-vague, vague), type, 2);
}

}  // namespace kerf::oracle
