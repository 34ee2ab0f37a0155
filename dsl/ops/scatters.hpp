// What the scatters, their gradients and their lowering share.
#pragma once
#include "dsl/ops/build.hpp"
#include "kerf/indexing.hpp"

namespace kerf::dsl {

/// A scatter in which every axis of the index is meant, also one of size 1. The source broadcasts to the
/// index.
Value scatter_exactly(const Value& base, const Value& index, const Value& source, int axis, Scatter);
/// The same for a gather.
Value gather_exactly(Value source, const Value& index, int axis);

/// For any way to combine but `assign`.
constexpr Function function_of(Combine way) {
  return way == Combine::add ? Function::add : way == Combine::max ? Function::maximum : Function::minimum;
}

/// `x` with a size of 1 on each axis over which it was broadcast.
Value unbroadcast(const Value& x);
/// The same for an index, but for the axis that it selects.
Value distinct_lines(const Value& index, int axis);

/// 0, 1, ... along an axis of `shape`, in the narrower of i32 and i64 that is sure to hold them.
Value entry_numbers(const Shape& shape, int axis);
/// Where an index is within an axis of this size, that index as such a number, and else `outside`.
Value valid_or(const Value& index, const Dim& size, const Dim& outside);

/// For each of the `size` places on `axis`, the number of the last entry of the index that names it, or -1.
Value last_entries(const Value& index, const Dim& size, int axis);

/// An index in stable order along its last axis, with the entries outside [0, size) at the end, as `size`.
struct SortedIndex {
  SortedIndex(const Value& index, const Dim& size);

  /// Where each entry stood.
  Value order;
  Value entries;
};

/// If `next` is a chain of scatters into `input`, the same chain with each scatter rounded to the input's
/// dtype, in which it will be stored. Else `next` itself.
Value with_stored_links(const Value& next, const Node& input);

}  // namespace kerf::dsl
