// Interval arithmetic. The oracle knows each element as the range of all that a correct device may give.
#pragma once
#include <limits>

#include "kerf/dtype.hpp"

namespace kerf::oracle {

/// Holds every element of every dtype exactly, and the product of two without overflow.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
inline constexpr Real no_number = std::numeric_limits<Real>::quiet_NaN();

struct Range {
  Range(Real exactly);
  Range(Real from, Real to, bool or_nan = false) : low(from), high(to), may_be_nan(or_nan) {}
  static Range anything() { return {-infinity, infinity, true}; }

  bool is_point() const { return low == high && !may_be_nan; }
  bool is(Real x) const { return is_point() && low == x; }
  bool is_nan() const { return low > high; }
  bool is_finite() const { return magnitude() < infinity && !may_be_nan; }
  bool holds(Real x) const;
  Real magnitude() const;

  Real low;
  Real high;
  bool may_be_nan;
};

Range hull(const Range&, const Range&);
// These do not round.
Range operator+(const Range&, const Range&);
Range operator-(const Range&, const Range&);
Range operator*(const Range&, const Range&);
Range operator/(const Range&, const Range&);
Range squared(const Range&);
/// `f` over a range. Its turning points must be among those that range.cpp lists.
Range image(Real (*f)(Real), const Range&);
/// Between 0 and 1 where the ranges leave it open.
Range is_less(const Range&, const Range&);
Range is_equal(const Range&, const Range&);

/// The lowest and the highest finite value of a dtype.
Range limits_of(DType);
/// The type in which a dtype's arithmetic is done.
DType working_type(DType);
/// The gap between 1 and the next value of the working type.
Real epsilon(DType);
/// The nearest value of a float dtype.
Real nearest(Real, DType);
Range nearest(const Range&, DType);
/// After one operation in the working type, by a device that rounds or one that keeps more digits.
Range rounded(const Range&, DType);
/// After a short formula or a function of the maths library: off by `roundings`, and vague near underflow.
Range approximate(const Range&, DType, Real roundings = 8);

/// A sum in any order.
class Total {
 public:
  void add(const Range&);
  Range in(DType) const;
  /// The sum over the count. It is finite if the terms are.
  Range mean_in(DType) const;

 private:
  Range with_error(DType) const;

  Range exact_ = 0;
  Real magnitudes_ = 0;
  int count_ = 0;
  int nonzero_ = 0;
  bool are_whole_ = true;
};

}  // namespace kerf::oracle
