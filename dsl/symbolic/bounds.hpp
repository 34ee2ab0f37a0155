// What can be proved about an expression from the ranges of its symbols. "False" means "not proved".
#pragma once
#include "dsl/symbolic/polynomial.hpp"

namespace kerf::dsl {

Interval range_of(const Atom&);
Interval range_of(const Dim&);

bool proves_nonnegative(const Dim&);
inline bool proves_at_most(const Dim& a, const Dim& b) { return proves_nonnegative(b - a); }
inline bool proves_less(const Dim& a, const Dim& b) { return proves_nonnegative(b - a - 1); }
/// Whether two sizes could be equal in some run.
inline bool may_equal(const Dim& a, const Dim& b) { return !proves_less(a, b) && !proves_less(b, a); }
/// 0 <= x < extent.
inline bool proves_within(const Dim& x, const Dim& extent) {
  return proves_nonnegative(x) && proves_less(x, extent);
}

/// The greatest constant that divides every term. It is 0 for the constant 0.
std::int64_t known_divisor(const Dim&);

}  // namespace kerf::dsl
