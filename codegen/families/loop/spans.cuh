// Where segments lie, for the teams that own them. Any offsets give spans within the tensor.
#pragma once
#include "kerf/access.cuh"

namespace kerf {

template <class Index>
struct Bounds {
  Index start;
  Index end;
};

template <class Index, class T>
KERF_INLINE Index clamped_offset(Column<T> offsets, i64 i, i64 positions) {
  return Index(minimum(maximum<i64>(offsets[i], 0), positions));
}

/// Empty for a segment past the last.
template <class Index, class T>
KERF_INLINE Bounds<Index> bounds_of(Column<T> offsets, i64 segment, i64 positions) {
  if (segment + 1 >= offsets.size) return {0, 0};
  const Index start = clamped_offset<Index>(offsets, segment, positions);
  return {start, maximum(start, clamped_offset<Index>(offsets, segment + 1, positions))};
}

/// The share of one of `parts` blocks in the gap before the first segment, or with `is_last` after the last.
template <class Index, class T>
KERF_INLINE Bounds<Index> part_of_gap(Column<T> offsets, bool is_last, i64 part, i64 parts, i64 positions) {
  const i64 edge = clamped_offset<i64>(offsets, is_last ? offsets.size - 1 : 0, positions);
  const i64 start = is_last ? edge : 0;
  const i64 end = is_last ? positions : edge;
  if (start == end) return {0, 0};
  const i64 share = (end - start) / parts / 256 * 256 + 256;
  return {Index(minimum(start + part * share, end)), Index(minimum(start + (part + 1) * share, end))};
}

/// Has a whole block `work` on each of its segments that is longer than `longest`. The segments are dealt
/// to `parts` blocks one by one, so that long neighbours spread over many. Where they take several rounds,
/// they go in fours, whose offsets fill a sector.
template <int Threads, class Index, class T, class Work>
KERF_INLINE void for_each_long_segment(Column<T> offsets, i64 positions, i64 longest, i64 part, i64 parts,
                                       u32 (&found)[Threads / 32], Work work) {
  const int shift = offsets.size - 1 > parts * Threads ? 2 : 0;
  const auto segment_of = [&](i64 round, int thread) {
    return ((((round * Threads + thread) >> shift) * parts + part) << shift) + (thread & ((1 << shift) - 1));
  };
  for (i64 round = 0; segment_of(round, 0) + 1 < offsets.size; ++round) {
    const auto [start, end] = bounds_of<Index>(offsets, segment_of(round, thread_index()), positions);
    const u32 votes = ballot(end - start > longest);
    if (thread_index() % 32 == 0) found[thread_index() / 32] = votes;
    if (sync_block_count(votes != 0) == 0) continue;
    KERF_ROLLED for (int warp = 0; warp < Threads / 32; ++warp) {
      for (u32 left = found[warp]; left != 0; left &= left - 1) {
        work(segment_of(round, warp * 32 + lowest_bit(left)));
        sync_block();
      }
    }
    sync_block();
  }
}

}  // namespace kerf
