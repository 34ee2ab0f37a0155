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
    const auto take = [&](int i) {
      const int warp = first + visited<Reverse>(i, T::warps);
      const Partial<State> next{totals[warp][T::channel_lane()], Ragged && heads[warp]};
      result = {pick(i == 0 || next.has_head, next.state, combine(result.state, next.state)),
                result.has_head || next.has_head};
    };
    // Unrolled for many large states, this would be most of the kernel's code.
    if constexpr (Ragged && T::warps * sizeof(State) > 256) {
      KERF_ROLLED for (int i = 0; i < count; ++i) take(i);
    } else {
      KERF_FOR (i, T::warps) {
        if (i == 0 || i < count) take(i);
      }
    }
    return result;
  }
};

/// Finds the total before this warp's span, back to the nearest head, and says whether there is any. Earlier
/// tiles are waited for only if a lane of the first warp `wants` them.
template <class T, bool Reverse, bool Ragged, class State, class Combine, class Carrier>
KERF_INLINE bool find_prefix(State& prefix, Partial<State> span, bool wants, State identity, Combine combine,
                             Exchange<T, State>& shared, Carrier carry) {
  shared.post(span.state, span.has_head);
  const int rank = visited<Reverse>(T::warp(), T::warps);
  Partial<State> warps{identity, false};
  if (rank > 0) warps = shared.template fold<Reverse, Ragged>(rank, combine);
  prefix = warps.state;

  if constexpr (Carrier::exists) {
    if (rank == 0) {
      const Partial<State> own = shared.template fold<Reverse, Ragged>(T::warps, combine);
      const State earlier = exchange_carry<T>(carry, own, ballot(wants) != 0, identity, combine);
      if (T::lane() == 0) shared.prefix[T::channel_lane()] = earlier;
    }
    sync_block();
    if (carry.step > 0 && !warps.has_head) {
      const State earlier = shared.prefix[T::channel_lane()];
      prefix = pick(rank > 0, combine(earlier, prefix), earlier);
      return true;
    }
  }
  return rank > 0;
}

template <class T, bool Reverse, bool Exclusive, bool Ragged, class State, int Runs, int Elements,
          class Combine, class Carrier>
KERF_INLINE void scan_team(State (&items)[Runs][Elements], u64 heads, State identity, Combine combine,
                           Exchange<T, State>& shared, Carrier carry) {
  constexpr bool has_prefixes = T::warps > 1 || Carrier::exists;
  // Long runs wait for the prefix, and take it in one pass with their leads. Short ones have too many to
  // keep.
  constexpr bool waits = has_prefixes && Elements >= 8;
  const auto run = [&](int r) -> State(&)[Elements] { return items[visited<Reverse>(r, Runs)]; };
  // An inclusive scan never combines with the identity, which is the lead of a span's very first run.
  const auto has_lead = [](int r) { return r > 0 || visited<Reverse>(T::lane(), T::lanes) > 0; };
  Lead<State> leads[Runs];
  int open = 0;  // How many slots come before the span's first head.
  const Partial<State> span = scan_runs<T, Reverse, Exclusive, Ragged>(
      items, heads, identity, combine, [&](int r, Lead<State> lead, bool is_open) {
        if (is_open) open += lead.reach;
        leads[r] = lead;
        if (!waits && has_lead(r)) complete_run<Reverse, Exclusive>(run(r), lead, combine);
      });
  if constexpr (has_prefixes) {
    State prefix;
    if (!find_prefix<T, Reverse, Ragged>(prefix, span, open > 0, identity, combine, shared, carry)) open = 0;
    KERF_FOR (r, Runs) {
      const int reach = Ragged ? open - r * Elements : open > 0 ? Elements : 0;
      Lead<State> lead{prefix, reach};
      if (waits && has_lead(r))
        lead = {pick(reach > 0, combine(prefix, leads[r].state), leads[r].state), leads[r].reach};
      complete_run<Reverse, Exclusive && waits>(run(r), lead, combine);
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
