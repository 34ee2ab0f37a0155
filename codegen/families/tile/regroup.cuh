// Scans a tile with 16 neighbours to a thread.
//
// Memory is fastest when a thread holds short runs, but each run costs a scan across the warp. So the
// items go through shared memory into long runs, and back afterwards.
#pragma once
#include "kerf/team.cuh"

namespace kerf {

constexpr int long_run = 16;

/// A warp's long runs for one word of the state, in groups of four. The padding avoids bank conflicts.
template <class T>
struct Staging {
  static constexpr int count = 32 * long_run / 4;
  Quad quads[T::warps][count + count / 8];

  KERF_INLINE Quad& operator[](u32 i) { return quads[T::warp()][i + i / 8]; }
};

/// Deals out the same elements of a warp's span in runs of another length.
template <class T, class State, int FromRuns, int From, int ToRuns, int To>
KERF_INLINE void regroup(const State (&from)[FromRuns][From], State (&to)[ToRuns][To], Staging<T>& staging) {
  constexpr int words = sizeof(State) / 4;
  // The place among the warp's quads of this thread's quad number `q`.
  const auto place = [](int q, int run) {
    return (q * 4 / run * 32 + T::lane()) * (run / 4) + q % (run / 4);
  };
  KERF_FOR (first, FromRuns * From / long_run) {
    u32 bits[long_run][words];
    KERF_FOR (i, long_run) memcpy(bits[i], &from[(first * long_run + i) / From][i % From], sizeof(State));
    KERF_FOR (w, words) {
      KERF_FOR (q, long_run / 4)
        staging[place(q, From)] = {
            {bits[4 * q][w], bits[4 * q + 1][w], bits[4 * q + 2][w], bits[4 * q + 3][w]}};
      sync_warp();
      KERF_FOR (q, long_run / 4) {
        const Quad quad = staging[place(q, To)];
        KERF_FOR (i, 4) bits[4 * q + i][w] = quad.words[i];
      }
      sync_warp();
    }
    KERF_FOR (i, long_run) memcpy(&to[(first * long_run + i) / To][i % To], bits[i], sizeof(State));
  }
}

/// `scan_team`, with `heads` given for the long runs.
template <class T, bool Reverse, bool Exclusive, bool Ragged, class State, int Runs, int Elements,
          class Combine, class Carrier>
KERF_INLINE void scan_regrouped(State (&items)[Runs][Elements], u64 heads, State identity, Combine combine,
                                Exchange<T, State>& shared, Carrier carry, Staging<T>& staging) {
  State regrouped[Runs * Elements / long_run][long_run];
  regroup(items, regrouped, staging);
  scan_team<T, Reverse, Exclusive, Ragged>(regrouped, heads, identity, combine, shared, carry);
  regroup(regrouped, items, staging);
}

}  // namespace kerf
