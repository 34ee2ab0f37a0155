// Scans and reductions of a whole row or tile: within warps, then across them, then across tiles.
#pragma once
#include "kerf/carry.cuh"

namespace kerf {

/// The shared memory of one scan or reduction.
template <class T, class State>
struct Exchange {
  State totals[T::threads / 32][T::stride];
  bool heads[T::threads / 32];
  State prefix[T::stride];

  KERF_INLINE void post(State total, bool has_head) {
    const int warp = thread_index() / 32;
    if (T::lane() == 0) totals[warp][T::channel_lane()] = total;
    if (thread_index() % 32 == 0) heads[warp] = has_head;
    sync_block();
  }

  /// Combines the team's first `count` warps in the order of visiting. `count` is at least 1.
  template <bool Reverse, bool Ragged, class Combine>
  KERF_INLINE Partial<State> fold(int count, Combine combine) const {
    const int first = thread_index() / 32 - T::warp();
    Partial<State> result{};
    KERF_FOR (i, T::warps) {
      const int warp = first + visited<Reverse>(i, T::warps);
      if (i > 0 && i >= count) continue;
      const Partial<State> next{totals[warp][T::channel_lane()], Ragged && heads[warp]};
      result = {pick(i == 0 || next.has_head, next.state, combine(result.state, next.state)),
                result.has_head || next.has_head};
    }
    return result;
  }
};

template <class T, bool Reverse, bool Exclusive, bool Ragged, class State, int Runs, int Elements,
          class Combine, class Carrier>
KERF_INLINE void scan_team(State (&items)[Runs][Elements], u64 heads, State identity, Combine combine,
                           Exchange<T, State>& shared, Carrier carry) {
  const WarpScan<State> span = scan_warp<T, Reverse, Exclusive, Ragged>(items, heads, identity, combine);
  if constexpr (T::warps > 1 || Carrier::exists) {
    shared.post(span.total, span.has_head);
    const int rank = visited<Reverse>(T::warp(), T::warps);
    bool has_prefix = rank > 0;
    Partial<State> prefix{identity, false};
    if (has_prefix) prefix = shared.template fold<Reverse, Ragged>(rank, combine);

    if constexpr (Carrier::exists) {
      if (rank == 0) {
        const Partial<State> own = shared.template fold<Reverse, Ragged>(T::warps, combine);
        const State earlier = exchange_carry<T>(carry, own, ballot(span.open > 0) != 0, identity, combine);
        if (T::lane() == 0) shared.prefix[T::channel_lane()] = earlier;
      }
      sync_block();
      if (carry.step > 0 && !prefix.has_head) {
        const State earlier = shared.prefix[T::channel_lane()];
        prefix.state = pick(has_prefix, combine(earlier, prefix.state), earlier);
        has_prefix = true;
      }
    }

    const int open = has_prefix ? span.open : 0;
    KERF_FOR (slot, Runs * Elements) {
      State& item =
          items[visited<Reverse>(slot / Elements, Runs)][visited<Reverse>(slot % Elements, Elements)];
      if (Ragged ? slot < open : has_prefix) item = combine(prefix.state, item);
    }
  }
}

/// The team's total in all of its threads. With a carry, the total of all tiles in the last one's first warp.
template <class T, bool Commutes, class State, int Runs, int Elements, class Combine, class Carrier>
KERF_INLINE State reduce_team(State (&items)[Runs][Elements], State identity, Combine combine,
                              Exchange<T, State>& shared, Carrier carry) {
  State total = reduce_warp<T, Commutes>(items, identity, combine);
  if constexpr (T::warps > 1) {
    shared.post(total, false);
    total = shared.template fold<false, false>(T::warps, combine).state;
  }
  if constexpr (Carrier::exists) {
    if (T::warp() == 0) {
      const State earlier = exchange_carry<T>(carry, Partial<State>{total, false},
                                              carry.step == carry.steps - 1, identity, combine);
      if (carry.step > 0) total = combine(earlier, total);
    }
  }
  return total;
}

}  // namespace kerf
