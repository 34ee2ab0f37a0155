// What flows back to a value, and which of its elements matter.
//
// Spare capacity holds garbage, so a cotangent of 0 is not enough there: 0 times NaN is NaN, and a sum would
// carry that into the gradient of a weight. So a cotangent remembers which elements lie in no segment, and
// each derivative is set to 0 there.
#pragma once
#include "dsl/ops/build.hpp"

namespace kerf::dsl {

/// A boolean of its value's rank that broadcasts against it, and is false only in gaps. Without one, every
/// element matters.
using GapMask = std::optional<Value>;

struct Cotangent {
  Value value;
  GapMask live = {};
};

/// `x` with 0 in the gaps.
Value masked(const Value& x, const GapMask&);
/// True where either is.
GapMask either(const GapMask&, const GapMask&);
/// The condition of a `where` as a mask, if it is one that tells segments from gaps.
GapMask as_gap_mask(const Value& condition);
/// Undoes a broadcast of `x`, but keeps its rank.
Value before_broadcast(const Value& x);

/// The mask of a value of shape `from`, for that value reshaped, or summed to a shape that broadcasts to it.
GapMask reshaped(const GapMask&, const Shape& from, const Shape& to);
GapMask summed_to(const GapMask&, const Shape& to);
/// The mask if it is the same all along an axis, and so holds whatever is done along that.
GapMask if_constant_along(const GapMask&, int axis);

}  // namespace kerf::dsl
