// Stores for threads that each hold several vectors of a line. Alone, each would write half a sector at a
// time.
#pragma once
#include "kerf/access.cuh"
#include "kerf/warp.cuh"

namespace kerf {

/// A whole warp calls this, and each lane's `Count` elements follow those of the lane before. `staging` has
/// room for those of the block.
template <int Count, class T>
KERF_INLINE void store_by_warp(bool wanted, T* memory, const T* registers, Quad* staging) {
  constexpr int width = 16 / sizeof(T);
  constexpr int vectors = Count / width;
  const u32 lane = u32(thread_index()) % 32;
  Quad* const of_warp = staging + (thread_index() - lane) * vectors;
  KERF_FOR (i, vectors) {
    Quad own;
    memcpy(&own, registers + i * width, sizeof own);
    of_warp[lane * vectors + i] = own;
  }
  const u32 wanting = ballot(wanted);
  // The address of a lane that has no elements may have wrapped.
  T* const first = state_of_lane(memory, 0);
  sync_warp();
  KERF_FOR (i, vectors) {
    const u32 place = i * 32 + lane;
    const Quad taken = of_warp[place];
    if (wanting >> place / vectors & 1) store_chunk<16>(first + place * width, &taken);
  }
  sync_warp();
}

}  // namespace kerf
