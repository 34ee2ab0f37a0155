// A giant is a segment too long for one block. The block that meets it cuts it into pieces and lists them.
// The next launch deals the pieces to all blocks, once for each walk. The order of the list depends on
// timing, but the pieces and the order in which their totals are combined do not.
#pragma once
#include "kerf/loop.cuh"
#include "kerf/spans.cuh"

namespace kerf {

/// What all pieces of one giant have in common. Each slice of the channels is a giant of its own.
struct Giant {
  i64 segment;
  int slice;
  /// The steps of each piece but the last.
  int steps;
  /// The place of its first piece in the list, and their number.
  int first;
  int pieces;
};

struct GiantList {
  struct Piece {
    Giant giant;
    /// In a giant's first piece: how many walks along its pieces have ended.
    i64 walked;
  };
  /// The length of the list, and the next ticket. Both are cleared before the launch that makes the list.
  i64* counters;
  Piece* pieces;
  i64 capacity;

  /// A warp calls it together. Only the overlapping segments of bad offsets find no room, and are dropped.
  KERF_INLINE void add(Giant giant) const {
    const int lane = thread_index() % 32;
    const i64 first = state_of_lane(lane == 0 ? atomic_add(counters, i64(giant.pieces)) : 0, 0);
    const i64 end = first + giant.pieces;
    giant.first = int(first);
    if (end > capacity) giant.pieces = 0;
    KERF_ROLLED for (i64 i = first + lane; i < minimum(end, capacity); i += 32) pieces[i] = {giant, 0};
  }

  /// Calls `work` with a walk, a giant and the number of one of its pieces, once all its pieces have ended
  /// the walks before. Those had earlier tickets, so the blocks that it waits for are running.
  template <class Work>
  KERF_INLINE void for_each_piece(u32 block, int walks, u32& shared_ticket, Work work) const {
    const u32 count = u32(minimum(counters[0], capacity));
    KERF_ROLLED while (block < count) {
      const u32 ticket = take_ticket(counters + 1, shared_ticket);
      if (ticket >= count * walks) return;
      // Each walk starts with the pieces that the one before ended with, which the cache still holds.
      const int walk = ticket / count, place = walk % 2 == 0 ? ticket % count : count - 1 - ticket % count;
      const Giant giant = pieces[place].giant;
      if (thread_index() == 0 && walk > 0 && giant.pieces > 0) {
        while (load_published(&pieces[giant.first].walked) < walk * giant.pieces) wait_a_moment();
        order_memory();
      }
      sync_block();
      if (giant.pieces == 0) continue;
      work(walk, giant, place - giant.first);
      sync_block();
      if (thread_index() == 0 && walk + 1 < walks) {
        order_memory();
        atomic_add(&pieces[giant.first].walked, i64(1));
      }
    }
  }
};

/// Says which segments are giants, for blocks of `Threads`. A share is one `Shares`th of all the work. A
/// piece has whole steps, which start at a multiple of `Alignment`.
template <class Offset, int Threads, int Shares, int Step, int Alignment>
struct GiantFinder {
  GiantList list;
  Column<Offset> offsets;
  i64 positions;
  i64 slices;
  i64 shortest_piece;
  i64 always_owned;
  /// A block may own this many times the mean length, and up to two shares more. Only the mean itself may
  /// pass eight shares.
  float patience;

  /// Lists the segment if it is a giant, and says so. A block calls it together.
  template <class Index>
  KERF_INLINE bool hands_over(i64 segment, int slice, Bounds<Index> bounds) const {
    const i64 length = bounds.end - bounds.start;
    if (length <= maximum(always_owned, shortest_piece) || list.capacity == 0) return false;
    const i64 used = clamped_offset<i64>(offsets, offsets.size - 1, positions) -
                     clamped_offset<i64>(offsets, 0, positions);
    const i64 share = u64(maximum(used, length) * slices + Shares - 1) / Shares;
    // Where there are 128 blocks' worth of segments, even ones keep memory busy without being cut.
    const i64 count = offsets.size - 1;
    const float mean = count * slices >= 128 ? hardware_divide(float(used), float(count)) : 0;
    const float usual = maximum(maximum(mean, 0.0f), minimum(patience * mean, 8 * float(share)));
    if (length <= share * minimum(Threads, 256) / 128 + i64(usual)) return false;
    if (thread_index() < 32) {
      const u32 all = steps_for<Step>(bounds.end - (bounds.start & -Index(Alignment)));
      // A short giant may be the only one, so it gets smaller pieces. That makes at most 4 for each share.
      const i64 width = maximum(minimum(share, length >> 3), maximum((share + 3) >> 2, shortest_piece));
      const u32 most = maximum(u32(u64(length) / Step) / steps_for<Step>(width), 1U);
      const u32 steps = (all + most - 1) / most;
      list.add({segment, slice, int(steps), 0, int((all + steps - 1) / steps)});
    }
    return true;
  }
};

/// Gives all threads the combination of `load(0)` to `load(count - 1)`, in that order. As in a scan, the
/// identity takes no part unless `count` is 0.
template <class T, class State, class Load, class Combine>
KERF_INLINE State combine_pieces(int count, Load load, State identity, Combine combine,
                                 Exchange<T, State>& shared) {
  constexpr int team = T::lanes * T::warps;
  constexpr int in_flight = sizeof(State) <= 32 ? 4 : 1;
  // The threads that have none come first, where a head cuts them off.
  const int each = steps_for<team>(count);
  const int end = count - (team - 1 - T::warp() * T::lanes - T::lane()) * each;
  const int start = maximum(end - each, 0);
  State own[1][1] = {{identity}};
  KERF_ROLLED for (int next = start; next < end; next += in_flight) {
    State loaded[in_flight];
    KERF_FOR (i, in_flight) loaded[i] = load(minimum(next + i, end - 1));
    KERF_FOR (i, in_flight) {
      if (next + i < end) own[0][0] = pick(next + i == start, loaded[i], combine(own[0][0], loaded[i]));
    }
  }
  State total = identity;
  scan_team<T, /*Reverse*/ false, /*Exclusive*/ false, /*Ragged*/ true>(own, start == 0, identity, combine,
                                                                        shared, Running<State>{total, false});
  sync_block();
  return total;
}

}  // namespace kerf
