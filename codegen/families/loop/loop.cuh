// What a team needs to walk along a row or segment in steps.
#pragma once
#include "kerf/slots.cuh"
#include "kerf/team.cuh"

namespace kerf {

/// The steps that cover `count` positions.
template <int Positions, class Count>
KERF_INLINE int steps_for(Count count) {
  return int((Unsigned<Count>(count) + (Positions - 1)) / Positions);
}

/// Teams that share a warp shuffle together, so all take as many steps as the one that needs the most.
template <class T>
KERF_INLINE int most_in_warp(int steps) {
  KERF_UNROLL for (int by = T::lanes * T::stride; by < 32; by *= 2) {
    steps = maximum(steps, int(shuffle_xor(steps, by)));
  }
  return steps;
}

/// Adds a step to a thread's own total, for a monoid that commutes.
template <class State, int Runs, int Elements, class Combine>
KERF_INLINE void accumulate(State& total, const State (&items)[Runs][Elements], Combine combine) {
  State step = items[0][0];
  KERF_FOR (i, Runs * Elements - 1) step = combine(step, items[(i + 1) / Elements][(i + 1) % Elements]);
  total = combine(total, step);
}

/// Turns a sum of exp(x - before) into one of exp(x - now). Against -inf its terms were NaN, and are 0 now.
KERF_INLINE void rescale(float& sum, float before, float now) {
  if (before == now) return;
  sum = before < -0x1.fffffep127f ? 0 : sum * hardware_exp2((before - now) * 1.44269504f);
}

/// Gives each channel the total of the `Length` neighbours among which it lies. A thread holds `Channels` of
/// them, as one word in each part of its state. The monoid commutes.
template <int Length, int Channels, class State, int Runs, int Elements, class Combine>
KERF_INLINE void reduce_channels(State (&items)[Runs][Elements], Combine combine) {
  constexpr int count = sizeof(State) / 4;
  KERF_FOR (slot, Runs * Elements) {
    State& item = items[slot / Elements][slot % Elements];
    KERF_UNROLL for (int by = 1; by < Length; by *= 2) {
      u32 own[count], other[count];
      memcpy(own, &item, sizeof item);
      KERF_FOR (i, count) {
        // Once a thread's own channels agree, the first of them stands for all.
        other[i] = by < Channels       ? own[i ^ by]
                   : i % Channels == 0 ? shuffle_xor(own[i], by / Channels)
                                       : other[i - 1];
      }
      State partner;
      memcpy(&partner, other, sizeof partner);
      item = combine(item, partner);
    }
  }
}

/// The carry of a scan from step to step. Each thread keeps its own copy of the total so far.
template <class State>
struct Running {
  static constexpr bool exists = true;
  State& total;
  bool has_started;
};

/// As for tiles, but with no other block to wait for. Successive steps must not share their `Exchange`.
template <class T, bool Reverse, bool Ragged, class State, class Combine>
KERF_INLINE bool find_prefix(State& prefix, Partial<State> span, bool /*wants*/, State /*identity*/,
                             Combine combine, Exchange<T, State>& shared, Running<State> carry) {
  const int rank = visited<Reverse>(T::warp(), T::warps);
  if constexpr (T::warps > 1) shared.post(span.state, span.has_head);
  prefix = carry.total;
  KERF_FOR (i, T::warps) {
    const int warp = visited<Reverse>(i, T::warps);
    if (i > 0) prefix = pick(i == rank, carry.total, prefix);
    if constexpr (T::warps > 1) span = {shared.totals[warp][T::channel_lane()], shared.heads[warp]};
    carry.total = pick((Ragged && span.has_head) || (i == 0 && !carry.has_started), span.state,
                       combine(carry.total, span.state));
  }
  return carry.has_started || rank > 0;
}

}  // namespace kerf
