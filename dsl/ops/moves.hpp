// What the ops that move elements to places computed from data are written with.
#pragma once
#include "dsl/ops/membership.hpp"

namespace kerf::dsl {

/// A copy along axis 0 that uses no element twice. Element i of the result is element from[i] of `x`, and
/// element i of `x` goes to to[i]; -1 stands for neither. One of the two may instead be a boolean that only
/// says where the other side has a partner. Both broadcast over the channels that they lack.
Value rearrange(const Value& x, const Value& from, const Value& to);
/// Where an operand of `rearrange` has a partner.
Value has_partner(const Value& from_or_to);

/// Marks offsets or an index that an op has made to lie within `size` elements, and which so need no check.
Value valid_within(const Value& entries, const Dim& size);
/// The lesser of two i64 values. It is bad data if that is not `amount`.
Value at_most(const Value& amount, const Value& limit, Limit);

/// The offsets, from 0, of segments with these lengths.
Value offsets_from(const Value& lengths);
/// The starts of segments, checked to lie within `n` elements. For an op that visits no element of theirs.
Value starts_within(const Segments&, const Dim& n);
/// The same segments, on the condition that there are `count`.
Segments with_count(const Segments&, const Dim& count);

/// Where each row of `keys` starts among all, with size 1 on the last axis.
Value row_starts(const Value& keys);
/// Searches the `length` keys from `first` on, among all keys laid end to end. All but the keys broadcast.
Value count_before(const Value& keys, const Value& queries, const Value& first, const Value& length,
                   bool right);

/// `x`, on the condition that an axis of `length` can be indexed by `index_type`.
Value require_indexable(const Value& x, const Dim& length, DType index_type);

}  // namespace kerf::dsl
