// Scans and reductions among the lanes of one warp, for any monoid.
#pragma once
#include "kerf/numbers.cuh"

namespace kerf {

/// What a thread moves to or from shared memory in one access.
struct alignas(16) Quad {
  u32 words[4];
};

/// The threads that own one row or tile: `Size` along the axis for each of `Stride` lanes across
/// the channels. Neighbouring lanes differ in channel first.
template <int Threads, int Size, int Stride>
struct Team {
  static constexpr int threads = Threads;
  static constexpr int stride = Stride;
  /// Those along the axis within one warp.
  static constexpr int lanes = Size * Stride < 32 ? Size : 32 / Stride;
  static constexpr int warps = Size / lanes;

  static KERF_INLINE int channel_lane() { return u32(thread_index()) % Stride; }
  static KERF_INLINE int lane() { return u32(thread_index()) / Stride % lanes; }
  static KERF_INLINE int warp() { return u32(thread_index()) / 32 % warps; }
  /// The lane of this warp that holds this thread's channel at `lane` along the axis.
  static KERF_INLINE int warp_lane(int at) { return u32(thread_index()) % 32 + (at - lane()) * Stride; }
};

/// Lets a team's threads read what the others have written.
template <class T>
KERF_INLINE void sync_team() {
  T::warps > 1 ? sync_block() : sync_warp();
}

/// The number of `index` among `count` in the order of visiting, and back.
template <bool Reverse>
KERF_INLINE constexpr int visited(int index, int count) {
  return Reverse ? count - 1 - index : index;
}

template <class State, class Move>
KERF_INLINE State move_words(State state, Move move) {
  u32 words[sizeof(State) / 4];
  memcpy(words, &state, sizeof state);
  KERF_FOR (i, int(sizeof(State) / 4)) words[i] = move(words[i]);
  memcpy(&state, words, sizeof state);
  return state;
}

/// `condition ? a : b` would choose between addresses, and so put both states in local memory.
template <class State>
KERF_INLINE State pick(bool condition, State a, State b) {
  u32 words[2][sizeof(State) / 4];
  memcpy(words[0], &a, sizeof a);
  memcpy(words[1], &b, sizeof b);
  KERF_FOR (i, int(sizeof(State) / 4)) words[0][i] = condition ? +words[0][i] : +words[1][i];
  memcpy(&a, words[0], sizeof a);
  return a;
}

template <class State>
KERF_INLINE State state_of_lane(State state, int lane) {
  return move_words(state, [=](u32 word) { return shuffle_from(word, lane); });
}

/// The state of the lane that is visited `by` steps earlier.
template <class T, bool Reverse, class State>
KERF_INLINE State earlier_state(State state, int by) {
  return move_words(state, [=](u32 word) {
    return Reverse ? shuffle_down(word, by * T::stride) : shuffle_up(word, by * T::stride);
  });
}

/// Combines into each lane the `reach` lanes before it.
template <class T, bool Reverse, class State, class Combine>
KERF_INLINE State scan_lanes(State state, int reach, Combine combine) {
  KERF_UNROLL for (int by = 1; by < T::lanes; by *= 2) {
    const State earlier = earlier_state<T, Reverse>(state, by);
    state = pick(by <= reach, combine(earlier, state), state);
  }
  return state;
}

/// A bit for each lane of this team that votes, at `stride` times its number in the order of visiting.
template <class T, bool Reverse>
KERF_INLINE u32 team_votes(bool vote) {
  constexpr int width = T::lanes * T::stride;
  const u32 votes = Reverse ? reverse_bits(ballot(vote)) : ballot(vote);
  if constexpr (width == 32) {
    return votes;
  } else {
    return votes >> (visited<Reverse>(u32(thread_index()) % 32, 32) / width * width) & ((1U << width) - 1);
  }
}

/// ptxas tests seven such bits at once, and may then find no predicate for anything else. A kernel on which
/// it gives up is compiled again with this macro, which costs a shift for each bit.
KERF_INLINE bool has_bit(u32 bits, int which) {
#ifdef KERF_FEW_PREDICATES
  u32 shifted = bits << (31 - which);
  make_opaque(shifted);
  return i32(shifted) < 0;
#else
  return bits >> which & 1;
#endif
}

template <class State>
struct Partial {
  State state;
  bool has_head;
};

/// What a run lacks once it is scanned within itself: the total before it, back to the nearest head.
template <class State>
struct Lead {
  State state;
  /// How many of the run's elements come before its first head.
  int reach;
};

template <bool Reverse, bool Exclusive, class State, int Elements, class Combine>
KERF_INLINE void complete_run(State (&run)[Elements], Lead<State> lead, Combine combine) {
  KERF_FOR (e, Elements) {
    State& item = run[visited<Reverse>(e, Elements)];
    item = pick(e < lead.reach, pick(Exclusive && e == 0, lead.state, combine(lead.state, item)), item);
  }
}

/// Scans each run of a warp's span within itself, and hands `take` its number in the order of visiting, its
/// lead, and whether no head lies before it. Bit `run * Elements + element` of `heads` starts a segment.
/// Gives the span's total from its last head on.
template <class T, bool Reverse, bool Exclusive, bool Ragged, class State, int Runs, int Elements,
          class Combine, class Take>
KERF_INLINE Partial<State> scan_runs(State (&items)[Runs][Elements], u64 heads, State identity,
                                     Combine combine, Take take) {
  static_assert(!Ragged || Elements <= 32, "a run's heads are the bits of one word");
  const int rank = visited<Reverse>(T::lane(), T::lanes);
  const u32 lanes_before = (1U << rank * T::stride) - 1;
  if constexpr (Reverse)
    heads = (u64(reverse_bits(u32(heads))) << 32 | reverse_bits(u32(heads >> 32))) >> (64 - Runs * Elements);
  Partial<State> span{identity, false};

  KERF_FOR (r, Runs) {
    const auto item = [&](int e) -> State& {
      return items[visited<Reverse>(r, Runs)][visited<Reverse>(e, Elements)];
    };
    const u32 own_heads = Ragged ? u32(heads >> r * Elements) & low_bits(Elements) : 0;
    KERF_FOR (e, Elements) {
      if (e > 0) item(e) = pick(Ragged && has_bit(own_heads, e), item(e), combine(item(e - 1), item(e)));
    }

    const u32 votes = Ragged ? team_votes<T, Reverse>(own_heads != 0) : 0;
    const u32 earlier_heads = votes & lanes_before;
    const int reach = own_heads ? 0 : earlier_heads ? rank - highest_bit(earlier_heads) / T::stride : rank;
    State total = scan_lanes<T, Reverse>(item(Elements - 1), reach, combine);
    if (r > 0) total = pick(own_heads || earlier_heads, total, combine(span.state, total));
    State before = span.state;
    if constexpr (T::lanes > 1) {
      before = pick(rank > 0, earlier_state<T, Reverse>(total, 1), before);
      total = state_of_lane(total, T::warp_lane(visited<Reverse>(T::lanes - 1, T::lanes)));
    }
    if constexpr (Exclusive) {
      KERF_FOR (i, Elements - 1) {
        const int e = Elements - 1 - i;
        item(e) = pick(Ragged && has_bit(own_heads, e), identity, item(e - 1));
      }
      item(0) = identity;
    }
    const int reach_of_lead = Elements < 32 ? lowest_bit(own_heads | 1U << Elements % 32)
                              : own_heads   ? lowest_bit(own_heads)
                                            : Elements;
    take(r, Lead<State>{before, reach_of_lead}, !span.has_head && !earlier_heads);
    span = {total, span.has_head || votes != 0};
  }
  return span;
}

template <class State, int Elements, class Combine>
KERF_INLINE State total_of_run(const State (&run)[Elements], Combine combine) {
  State total = run[0];
  KERF_FOR (e, Elements - 1) total = combine(total, run[e + 1]);
  return total;
}

/// Gives each slot the total of the `Length` neighbours among which it lies. The monoid commutes.
template <int Length, class State, int Runs, int Elements, class Combine>
KERF_INLINE void reduce_subrows(State (&items)[Runs][Elements], Combine combine) {
  constexpr int own = Length < Elements ? Length : Elements;
  KERF_FOR (i, Runs * Elements / own) {
    State* const part = items[i * own / Elements] + i * own % Elements;
    State total = part[0];
    KERF_FOR (e, own - 1) total = combine(total, part[e + 1]);
    KERF_UNROLL for (int by = 1; by < Length / Elements; by *= 2) {
      total = combine(total, move_words(total, [=](u32 word) { return shuffle_xor(word, by); }));
    }
    KERF_FOR (e, own) part[e] = total;
  }
}

/// The total of a warp's span, in every lane.
template <class T, bool Commutes, class State, int Runs, int Elements, class Combine>
KERF_INLINE State reduce_warp(State (&items)[Runs][Elements], State identity, Combine combine) {
  if constexpr (Commutes) {
    State total = identity;
    KERF_FOR (r, Runs) {
      const State run = total_of_run(items[r], combine);
      total = pick(r == 0, run, combine(total, run));
    }
    KERF_UNROLL for (int by = 1; by < T::lanes; by *= 2) {
      total = combine(total, move_words(total, [=](u32 word) { return shuffle_xor(word, by * T::stride); }));
    }
    return total;
  } else {
    return scan_runs<T, false, false, false>(items, 0, identity, combine, [](int, Lead<State>, bool) {})
        .state;
  }
}

}  // namespace kerf
