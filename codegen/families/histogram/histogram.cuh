// Sums of integers by bin, in shared memory.
#pragma once
#include "kerf/numbers.cuh"

namespace kerf {

/// Shared memory adds only 32 bits at a time, so a longer sum is two words with a carry.
template <class T, int Bins>
struct SharedBins {
  static constexpr bool is_long = sizeof(T) == 8;
  u32 low[Bins];
  u32 high[is_long ? Bins : 1];

  KERF_INLINE void clear(int threads) {
    for (int bin = thread_index(); bin < Bins; bin += threads) {
      low[bin] = 0;
      if (is_long) high[bin] = 0;
    }
  }

  KERF_INLINE void add(int bin, T amount) {
    const u32 before = atomic_add(low + bin, u32(amount));
    const u32 upper = u32(u64(amount) >> 32) + (before + u32(amount) < before);
    if (is_long && upper != 0) atomic_add(high + bin, upper);
  }

  KERF_INLINE T total(int bin) const { return is_long ? T(u64(high[bin]) << 32 | low[bin]) : T(low[bin]); }
};

}  // namespace kerf
