// Running totals along a dense axis or within segments.
#pragma once
#include <functional>

#include "kerf/segments.hpp"

namespace KERF_API kerf {

struct Scan {
  bool exclusive = false;
  bool reverse = false;
  /// One value per row or segment, combined in before the first element.
  std::optional<Value> init = {};
};

/// Sums and products of booleans and integers are i64.
Value cumsum(const Value&, const Axis&, const Scan& = {}, Where = Where::here());
Value cumprod(const Value&, const Axis&, const Scan& = {}, Where = Where::here());
Value cummax(const Value&, const Axis&, const Scan& = {}, Where = Where::here());
Value cummin(const Value&, const Axis&, const Scan& = {}, Where = Where::here());
Value logcumsumexp(const Value&, const Axis&, const Scan& = {}, Where = Where::here());
/// h[i] = a[i] * h[i - 1] + b[i].
Value linear_scan(const Value& a, const Value& b, const Axis&, const Scan& = {}, Where = Where::here());

/// An associative operation on tuples, not necessarily commutative. `combine` is traced once, on
/// scalars: it is pointwise, and captures only literals and run-time scalars.
struct Monoid {
  Values identity;
  std::function<Values(const Values& earlier, const Values& later)> combine;
};

struct TupleScan {
  bool exclusive = false;
  bool reverse = false;
  Values init = {};
};

/// The operands broadcast against each other.
Values scan(const Values&, const Monoid&, const Axis&, const TupleScan& = {}, Where = Where::here());

}  // namespace KERF_API kerf
