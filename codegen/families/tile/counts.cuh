// The running count of a mask over a tile, for a compaction. Neighbouring lanes hold neighbouring elements,
// so one vote scans 32 of them, and what they then store lies side by side.
#pragma once
#include "kerf/team.cuh"

namespace kerf {

/// As `scan_team`, for a sum of zeros and ones, which take one register between them while the carry is
/// awaited. Gives the count up to the tile's end. Only the slots `inside` count.
template <class T, bool Exclusive, class State, int Runs, class Combine, class Carrier>
KERF_INLINE State count_team(State (&items)[Runs][1], u32 inside, Combine combine, Exchange<T, State>& shared,
                             Carrier carry) {
  static_assert(Runs <= 32 && sizeof(State) == sizeof(State::v0));
  u32 mask = 0;
  KERF_FOR (r, Runs) mask |= u32(items[r][0].v0) << r;
  mask &= inside;
  make_opaque(mask);
  State own[1][1] = {{{count_bits(mask)}}};
  const State none{};
  State prefix;
  find_prefix<T, false, false>(prefix, {reduce_warp<T, true>(own, none, combine), false}, true, none, combine,
                               shared, carry);
  const u32 lanes = low_bits(T::lane() + (Exclusive ? 0 : 1));
  int count = 0;
  KERF_FOR (r, Runs) {
    const u32 votes = ballot(has_bit(mask, r));
    items[r][0].v0 = prefix.v0 + (count + count_bits(votes & lanes));
    count += count_bits(votes);
  }
  const State of_tile = shared.template fold<false, false>(T::warps, combine).state;
  if constexpr (Carrier::exists) return carry.step > 0 ? combine(shared.prefix[0], of_tile) : of_tile;
  return of_tile;
}

}  // namespace kerf
