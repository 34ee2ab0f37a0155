// Top-k and sorting, under one total order: any NaN is largest, -0 equals +0, and the lower index wins a tie.
#pragma once
#include "kerf/value.hpp"

namespace KERF_API kerf {

struct TopK {
  Value values;
  Value indices;
};

struct TopKOptions {
  bool largest = true;
  /// i32 or i64.
  DType index_type = i32;
};

/// The `k` largest or smallest along an axis, best first, with their exact bits. `k` may be anything from
/// 0 to the axis length.
TopK topk(const Value&, const Dim& k, int axis, TopKOptions = {}, Where = Where::here());

struct Sort {
  bool descending = false;
  /// i32, or i64, which an axis of 2^31 or more needs.
  DType index_type = i32;
};

/// Stable in both directions.
Value sort(const Value&, int axis, Sort = {}, Where = Where::here());
Value argsort(const Value&, int axis, Sort = {}, Where = Where::here());

}  // namespace KERF_API kerf
