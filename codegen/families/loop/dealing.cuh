// The teams of a warp wait for the longest of their segments. So a warp takes up to 32 segments, and deals
// them to its teams in the order of their lengths.
#pragma once
#include "kerf/loop.cuh"
#include "kerf/spans.cuh"

namespace kerf {

/// The lane's place among those of its warp: by falling `key`, which is below 32, and then by lane.
KERF_INLINE int rank_in_warp(int key) {
  u32 equal = ~0U;
  int rank = 0;
  KERF_FOR (i, 5) {
    const bool has_bit = key >> (4 - i) & 1;
    const u32 with_bit = ballot(has_bit);
    rank += has_bit ? 0 : count_bits(equal & with_bit);
    equal &= has_bit ? with_bit : ~with_bit;
  }
  return rank + count_bits(equal & ((1U << thread_index() % 32) - 1));
}

/// Each lane holds the bounds of one segment.
template <class T, class Index, int Positions>
struct Dealer {
  static constexpr int teams = 32 / (T::lanes * T::stride);
  Bounds<Index> own;
  /// For each rank in this warp, the lane that has it.
  u8* lanes;

  template <class Offset>
  KERF_INLINE Dealer(Column<Offset> offsets, i64 first, int rounds, i64 positions, i64 longest,
                     u8 (&order)[T::threads])
      : lanes(order + thread_index() / 32 * 32) {
    const int lane = thread_index() % 32;
    own = bounds_of<Index>(offsets, lane < rounds * teams ? first + lane : offsets.size, positions);
    const bool is_long = own.end - own.start > longest;
    lanes[rank_in_warp(is_long ? 0 : minimum(steps_for<Positions>(own.end - own.start), 31))] = lane;
    sync_warp();
  }

  /// The lane whose segment this thread's team takes in a round.
  KERF_INLINE int holder(int round) const {
    return lanes[round * teams + thread_index() % 32 / (32 / teams)];
  }
  KERF_INLINE Bounds<Index> bounds(int lane) const { return state_of_lane(own, lane); }
};

}  // namespace kerf
