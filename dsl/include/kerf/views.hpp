// Ops that move data. None of them costs a kernel of its own. Axes may be negative.
#pragma once
#include <array>

#include "kerf/segments.hpp"

namespace KERF_API kerf {

/// One size may be -1.
Value reshape(const Value&, const Shape&, Where = Where::here());
Value permute(const Value&, const std::vector<int>& order, Where = Where::here());
Value transpose(const Value&, int first, int second, Where = Where::here());
Value unsqueeze(const Value&, int axis, Where = Where::here());
/// Drops the axis if its size is the constant 1.
Value squeeze(const Value&, int axis, Where = Where::here());
/// A size of -1 keeps the operand's.
Value broadcast_to(const Value&, const Shape&, Where = Where::here());
/// Negative bounds count from the end, and both clamp. The step is positive.
Value slice(const Value&, int axis, const Dim& start, const Dim& stop, std::int64_t step = 1,
            Where = Where::here());
Value select(const Value&, int axis, const Dim& index, Where = Where::here());
Value flip(const Value&, int axis, Where = Where::here());

Value cat(const Values&, int axis, Where = Where::here());
Value stack(const Values&, int axis, Where = Where::here());
/// A negative amount crops.
Value pad(const Value&, int axis, const Dim& before, const Dim& after, const Value& fill = 0,
          Where = Where::here());
/// out[i] = x[i - by], within each row or segment.
Value shift(const Value&, const Axis&, int by, const Value& fill = 0, Where = Where::here());

Values split_with_sizes(const Value&, const Shape& sizes, int axis, Where = Where::here());
/// Parts of equal size, but for a shorter last one: at most `count` of a constant length, and exactly `count`
/// of a named one, where the last may then be empty.
Values chunk(const Value&, std::int64_t count, int axis, Where = Where::here());
Values unbind(const Value&, int axis, Where = Where::here());

namespace detail {
Values split_evenly(const Value&, std::int64_t size, int axis, Where);
}

/// Parts of `size`, but for a shorter last one. The axis length is a constant.
template <std::integral I>
Values split(const Value& x, I size, int axis, Where where = Where::here()) {
  return detail::split_evenly(x, static_cast<std::int64_t>(size), axis, where);
}

/// auto [q, k, v] = split(x, {32, 8, 8}, 1);
template <std::size_t N>
std::array<Value, N> split(const Value& x, const std::int64_t (&sizes)[N], int axis,
                           Where where = Where::here()) {
  const Values parts = split_with_sizes(x, Shape(sizes, sizes + N), axis, where);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<Value, N>{parts[I]...};
  }(std::make_index_sequence<N>());
}

}  // namespace KERF_API kerf
