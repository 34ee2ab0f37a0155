// A team holds as many whole segments as fit its registers. Each thread has a run of their elements, and
// also speaks for one segment: it takes that segment's totals, and works out what its elements need of them.
#pragma once
#include "kerf/spans.cuh"
#include "kerf/team.cuh"

namespace kerf {

/// How many usual segments take so much room. Only the device knows how much of a buffer is in use.
template <class Offset>
KERF_INLINE int segments_to_fill(Column<Offset> offsets, i64 room, i64 least, i64 most) {
  const float used = float(wrapping_subtract(offsets[offsets.size - 1], offsets[0]));
  const float count = hardware_divide(float(room) * float(offsets.size - 1), maximum(used, 1.0f));
  return maximum(int(minimum(count, float(most))), int(least));
}

/// A place is a position less that of the first thread's run. Any offsets give segments that follow each
/// other within the tensor.
template <class T, int Elements, class Index>
struct Window {
  static constexpr int size = T::warps * 32;
  static constexpr int words = size * Elements / 32;
  /// The first run starts at a multiple of its length.
  static constexpr int longest = (size - 1) * Elements;

  struct Shared {
    /// One word for each place. The padding avoids bank conflicts.
    Quad quads[size * Elements / 4 * 9 / 8];
    /// Bit p is set where a segment starts at place p, or the last one ends.
    u32 cuts[words + 1];
    u32 misfits[T::warps];

    KERF_INLINE Quad& quad(u32 number) { return quads[number + number / 8]; }
    KERF_INLINE u32& word(u32 place) { return quad(place / 4).words[place % 4]; }
  };

  Shared& shared;
  /// How many segments it holds. With 0, the first is too long, or ends before it starts.
  int taken;
  Bounds<Index> all;
  /// The places of this thread's segment. They are empty if it has none.
  Bounds<int> own;
  /// For each element of the run, whether it is the first or the last of its segment.
  u32 firsts, lasts;
  /// Where the segment of the run's first element starts.
  int head;

  static KERF_INLINE int rank() { return T::warp() * 32 + T::lane(); }

  /// Takes the segments from `first` on that fit, and none from `stop` on.
  template <class Offset>
  KERF_INLINE Window(Column<Offset> offsets, i64 first, i64 stop, i64 positions, Shared& memory)
      : shared(memory) {
    const auto offset = [&](i64 i) { return clamped_offset<Index>(offsets, minimum(i, stop), positions); };
    all.start = offset(first);
    const Index start = offset(first + rank()), end = offset(first + rank() + 1);
    const u32 misfits = ballot(first + rank() >= stop || end < start || end - all.start > longest);
    sync_team<T>();
    if (rank() <= words) shared.cuts[rank()] = 0;
    if (T::warps > 1 && T::lane() == 0) shared.misfits[T::warp()] = misfits;
    sync_team<T>();
    taken = size;
    KERF_FOR (i, T::warps) {
      const int warp = T::warps - 1 - i;
      const u32 votes = T::warps > 1 ? shared.misfits[warp] : misfits;
      if (votes != 0) taken = warp * 32 + lowest_bit(votes);
    }
    all.end = offset(first + taken);
    own = {rank() < taken ? int(start - origin()) : 0, rank() < taken ? int(end - origin()) : 0};
  }

  /// The position of place 0.
  KERF_INLINE Index origin() const { return all.start & -Index(Elements); }
  /// How many elements of the run lie before a position.
  KERF_INLINE int before(Index position) const {
    return minimum(maximum(int(position - origin()) - rank() * Elements, 0), Elements);
  }

  /// Finds `firsts`, `lasts` and `head`.
  KERF_INLINE void find_cuts() {
    const auto cut = [&](u32 place) { atomic_or(&shared.cuts[place / 32], 1U << place % 32); };
    if (own.start < own.end) cut(own.start);
    if (rank() == taken - 1) cut(own.end);
    sync_team<T>();
    const u32 place = rank() * Elements;
    const u64 bits = (u64(shared.cuts[place / 32 + 1]) << 32 | shared.cuts[place / 32]) >> place % 32;
    firsts = u32(bits) & low_bits(Elements);
    lasts = u32(bits >> 1) & low_bits(Elements);

    const u32 earlier = ballot(firsts != 0) & low_bits(T::lane());
    head = shuffle_from(place + highest_bit(firsts | 1), highest_bit(earlier | 1));
    if constexpr (T::warps > 1) {
      const int before_warp = last_cut_before(T::warp() * Elements);
      if (earlier == 0) head = before_warp;
    }
  }

  /// The total of this thread's segment, from an inclusive scan of the segments.
  template <class State>
  KERF_INLINE State collect(const State (&scanned)[Elements], State identity) const {
    u32 bits[Elements][sizeof(State) / 4], total[sizeof(State) / 4];
    memcpy(bits, scanned, sizeof bits);
    KERF_FOR (w, int(sizeof(State) / 4)) {
      sync_team<T>();
      KERF_FOR (q, Elements / 4)
        shared.quad(rank() * (Elements / 4) +
                    q) = {{bits[4 * q][w], bits[4 * q + 1][w], bits[4 * q + 2][w], bits[4 * q + 3][w]}};
      sync_team<T>();
      total[w] = shared.word(maximum(own.end - 1, 0));
    }
    State state;
    memcpy(&state, total, sizeof state);
    return pick(own.start < own.end, state, identity);
  }

  /// Gives each element the value that the thread of its segment has. Those in no segment get any bits.
  template <class Value>
  KERF_INLINE void spread(Value (&elements)[Elements], Value value) const {
    constexpr int count = (sizeof(Value) + 3) / 4;
    u32 given[count] = {}, bits[Elements][count];
    memcpy(given, &value, sizeof value);
    KERF_FOR (w, count) {
      sync_team<T>();
      if (own.start < own.end) shared.word(own.start) = given[w];
      sync_team<T>();
      u32 latest = shared.word(head);
      KERF_FOR (q, Elements / 4) {
        const Quad quad = shared.quad(rank() * (Elements / 4) + q);
        KERF_FOR (i, 4) bits[4 * q + i][w] = latest = has_bit(firsts, 4 * q + i) ? quad.words[i] : latest;
      }
    }
    KERF_FOR (e, Elements) memcpy(&elements[e], bits[e], sizeof value);
  }

 private:
  /// The last cut in the first `count` words, or 0. A warp calls it together.
  KERF_INLINE int last_cut_before(int count) const {
    KERF_ROLLED for (; count > 0; count -= 32) {
      const int word = count - 32 + T::lane();
      const u32 bits = word >= 0 ? shared.cuts[word] : 0;
      if (const u32 votes = ballot(bits != 0))
        return shuffle_from(word * 32 + highest_bit(bits | 1), highest_bit(votes));
    }
    return 0;
  }
};

}  // namespace kerf
