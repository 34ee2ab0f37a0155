// Ops that change how long segments are, and searches of sorted keys.
//
// A result has a capacity, which is its number of rows. Its true size is its last offset, which stays on the
// device, and the rows past it hold 0 or the fill. Operands may have any form of segments that has a count.
#pragma once
#include "kerf/segments.hpp"

namespace KERF_API kerf {

struct Ragged {
  Value values;
  Segments segments;
};

/// Segment i is the operands' segments i in turn. Counts and channels agree, dtypes promote, and the capacity
/// is the sum of the operands' rows.
Ragged cat(const std::vector<Ragged>&, Where = Where::here());
/// Part k has `rows[k]` rows, laid out by `parts[k]`, and takes the next parts[k].lengths()[i] rows of
/// segment i. Taking more than a segment has is a DataError.
std::vector<Ragged> split(const Ragged&, const std::vector<Segments>& parts, const Shape& rows,
                          Where = Where::here());
/// Segment j is the operand's segment index[j], and is empty for -1. A result that passes its capacity is cut
/// there, and is a DataError.
Ragged take(const Ragged&, const Value& index, const Dim& capacity, Where = Where::here());
/// Bounds broadcast to [count], count from a segment's end if negative, and clamp. The capacity stays.
Ragged slice(const Ragged&, const Value& start, const Value& stop, Where = Where::here());

/// The rows where `keep` [n] holds, in order and in their segments. The capacity stays.
Ragged compact(const Ragged&, const Value& keep, const Value& fill = 0, Where = Where::here());
/// The same along axis 0 of a dense value, as one segment.
Ragged compact(const Value&, const Value& keep, const Dim& capacity, const Value& fill = 0,
               Where = Where::here());
/// The i64 positions at which a mask [n] holds, and then -1.
Ragged nonzero(const Value& mask, const Dim& capacity, Where = Where::here());

struct Search {
  bool right = false;
  /// i32 or i64.
  DType index_type = i32;
};

/// How many keys of the last axis come before each query in the order of `sort`; with `right`, how many do
/// not come after it. Leading axes broadcast.
Value searchsorted(const Value& sorted, const Value& queries, Search = {}, Where = Where::here());
/// The same among the keys of the query's segment. Channels broadcast. A query in a gap gives -1.
Value searchsorted(const Ragged& sorted, const Ragged& queries, Search = {}, Where = Where::here());

}  // namespace KERF_API kerf
