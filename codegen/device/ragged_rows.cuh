// What the routines that sort or select within segments share.
#pragma once
#include "kerf/access.cuh"
#include "kerf/warp.cuh"

namespace kerf {

template <class T>
struct Rows {
  T* data;
  i64 row_stride;
  i64 stride;
  KERF_INLINE T& at(i64 row, i64 position) const { return data[row * row_stride + position * stride]; }
};

struct Stretch {
  i64 start;
  i64 end;
};

/// What lies between two offsets, within `length` positions whatever they are.
KERF_INLINE Stretch between(i64 start, i64 end, i64 length) {
  const i64 first = minimum(maximum<i64>(start, 0), length);
  return {first, minimum(maximum(end, first), length)};
}

template <class Offset>
KERF_INLINE Stretch used_by(Column<Offset> offsets, i64 length) {
  return between(offsets[0], offsets[offsets.size - 1], length);
}

/// The first of [low, high) that passes, else `high`, where all after it pass too. A warp calls it together.
template <class Test>
KERF_INLINE i64 first_passing(i64 low, i64 high, Test passes) {
  KERF_ROLLED while (low < high) {
    const i64 step = (high - low + 31) >> 5;
    const i64 own = low + (thread_index() % 32 + 1) * step - 1;
    const u32 votes = ballot(own >= high || passes(own));
    if (votes == 0) return high;
    low += lowest_bit(votes) * step;
    high = minimum(high, low + step - 1);
  }
  return low;
}

}  // namespace kerf
