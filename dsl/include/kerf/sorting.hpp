// Top-k and sorting, under one total order: any NaN is largest, -0 equals +0, and the lower index wins a tie.
#pragma once
#include "kerf/segments.hpp"

namespace KERF_API kerf {

struct TopK {
  Value values;
  Value indices;
};

struct TopKOptions {
  bool largest = true;
  /// i32 or i64.
  DType index_type = i32;
  /// If false, the same winners come in the order of their indices.
  bool sorted = true;
};

/// The `k` largest or smallest along an axis, best first, with their exact bits. `k` may be anything from
/// 0 to the axis length. Within segments the results are [count, k, ...], indices count from a segment's
/// start, and a short segment is filled up with index -1 and the worst value of the type.
TopK topk(const Value&, const Dim& k, const Axis&, TopKOptions = {}, Where = Where::here());

struct Sort {
  bool descending = false;
  /// i32, or i64, which an axis of 2^31 or more needs.
  DType index_type = i32;
};

/// Stable in both directions. Within segments, indices count from a segment's start, and are -1 in gaps.
Value sort(const Value&, const Axis&, Sort = {}, Where = Where::here());
Value argsort(const Value&, const Axis&, Sort = {}, Where = Where::here());

}  // namespace KERF_API kerf
