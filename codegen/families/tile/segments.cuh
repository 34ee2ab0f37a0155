// Finds the boundaries of the rows or segments that cross a tile, and keeps them in shared memory.
//
// Nothing here trusts a descriptor: garbage gives garbage boundaries, but every loop ends and every
// access stays in range.
#pragma once
#include "kerf/access.cuh"
#include "kerf/slots.cuh"

namespace kerf {

/// `Id` is the type of a segment's number. Without `WithIds` no numbers are kept.
template <class S, class Id, bool WithIds>
struct Boundaries {
  static constexpr int size = S::positions;
  static constexpr int words = (size + 31) / 32;

  /// Bit p is set where one segment or gap ends before place p and another begins. It runs to `size`.
  u32 cuts[words + 1];
  /// For `packed_info`: bit p flips at each start and end before `size`.
  u32 flips[words + 1];
  /// The last cut before each word, and the segment that begins at each cut or at place 0.
  int last_cut[WithIds ? words : 1];
  Id owner[WithIds ? size : 1];

  /// A barrier must follow.
  KERF_INLINE void clear() {
    KERF_ROLLED for (int i = thread_index(); i <= words; i += S::threads) cuts[i] = flips[i] = 0;
  }

  KERF_INLINE void cut(i64 place) {
    if (u64(place) <= size) atomic_or(&cuts[u32(place) / 32], 1U << u32(place) % 32);
  }

  KERF_INLINE void name(i64 start, i64 end, i64 id) {
    // Atomic, since the segments of a bad descriptor may share a start.
    if (WithIds && start < end && start < size && end > 0) atomic_set(&owner[maximum<i64>(start, 0)], Id(id));
  }

  /// After the barrier that ends the marking.
  KERF_INLINE void finish() {
    if constexpr (WithIds) {
      if (thread_index() < 32) find_last_cuts();
      sync_block();
    }
  }

  /// The segment of a place that is in one. With a bad descriptor it is still below `count`.
  KERF_INLINE Id id_at(int place, Id count) const {
    const u32 earlier = cuts[place / 32] & ((2U << place % 32) - 1);
    const Id id = owner[earlier ? place / 32 * 32 + highest_bit(earlier) : last_cut[place / 32]];
    return Unsigned<Id>(id) < Unsigned<Id>(count) ? id : 0;
  }

 private:
  KERF_INLINE void find_last_cuts() {
    const u32 lanes_before = (1U << thread_index()) - 1;
    int latest = 0;
    KERF_ROLLED for (int first = 0; first < words; first += 32) {
      const int word = first + thread_index();
      const u32 bits = word < words ? cuts[word] : 0;
      const u32 nonempty = ballot(bits != 0);
      const int own = word * 32 + highest_bit(bits | 1);
      const int earlier = shuffle_from(own, highest_bit((nonempty & lanes_before) | 1));
      if (word < words) last_cut[word] = nonempty & lanes_before ? earlier : latest;
      const int last = shuffle_from(own, highest_bit(nonempty | 1));
      if (nonempty) latest = last;
    }
  }
};

/// Dense rows of one length. The tile starts at `base`.
template <class S, class Id>
KERF_INLINE void mark_rows(Boundaries<S, Id, false>& shared, i64 base, i64 length) {
  KERF_ROLLED for (i64 place = thread_index() * length - modulo(base, length); place <= S::positions;
                   place += S::threads * length) {
    shared.cut(place);
  }
  sync_block();
}

/// For a tile that holds so many empty segments that searching for each place is quicker than visiting them.
template <class S, class Id, bool WithIds, class T>
KERF_INLINE void mark_by_searching(Boundaries<S, Id, WithIds>& shared, i64 base, Column<T> offsets) {
  KERF_ROLLED for (int place = thread_index(); place <= S::positions; place += S::threads) {
    const i64 segment = first_not_below(offsets, base + place + 1, 0, offsets.size) - 1;
    if (segment < 0) continue;
    if (offsets[segment] == base + place) shared.cut(place);
    shared.name(place, place + 1, segment);
  }
  sync_block();
}

/// Fetches the offsets that the tile at `base` will want if segments are spread evenly.
template <class S, class T>
KERF_INLINE void prefetch_offsets(i64 base, i64 n, Column<T> offsets) {
  constexpr int per_sector = 32 / sizeof(T);
  const float density = float(offsets.size) / float(n);
  const i64 entry = i64(float(base) * density) + thread_index() * per_sector;
  if (thread_index() * per_sector <= S::positions * density && entry < offsets.size)
    prefetch(offsets.data + entry * offsets.stride);
}

/// A block-wide search of the offsets. Its first loads are the same for every tile, so they fly while
/// the block waits for its ticket.
template <class S, class T>
struct OffsetSearch {
  Column<T> offsets;
  i64 begin = offsets[0];
  i64 end = offsets[offsets.size - 1];
  i64 coarse = probe(0, narrower(offsets.size));

  static KERF_INLINE i64 narrower(i64 span) { return u64(span + S::threads - 1) / S::threads; }
  KERF_INLINE i64 probe(i64 first, i64 step) const {
    const i64 entry = first + thread_index() * step;
    return entry < offsets.size ? offsets[entry] : i64(~0ULL >> 1);
  }

  /// A segment so shortly before the one that holds `base` that marking can cover the rest of the way.
  KERF_INLINE i64 approach(i64 base) const {
    i64 first = 0;
    i64 value = coarse;
    KERF_ROLLED for (i64 step = narrower(offsets.size);; value = probe(first, step = narrower(step))) {
      first += maximum(sync_block_count(value <= base) - 1, 0) * step;
      if (step <= 3 * S::threads / 2) return first;
    }
  }
};

/// Gives the slots that are in a segment.
template <class S, class Id, bool WithIds, class T>
KERF_INLINE u64 mark_offsets(Boundaries<S, Id, WithIds>& shared, i64 base, i64 n,
                             const OffsetSearch<S, T>& search) {
  constexpr int per_thread = 3;
  const Column<T> offsets = search.offsets;
  const u64 inside = offsets.size > 1 ? S::within(maximum<i64>(search.begin, 0) - base,
                                                  maximum<i64>(minimum(search.end, n), 0) - base)
                                      : 0;
  i64 first = search.approach(base);

  if (thread_index() == 0) shared.cut(n - base);
  KERF_ROLLED for (int visited = 0;; visited += per_thread * S::threads) {
    if (visited > 4 * S::positions) {
      mark_by_searching(shared, base, offsets);
      break;
    }
    i64 starts[per_thread];
    i64 ends[per_thread];
    const auto segment = [&](int i) { return first + i * S::threads + thread_index(); };
    const auto place = [&](i64 entry) {
      return entry < offsets.size ? wrapping_subtract(offsets[entry], base) : S::positions + 1;
    };
    KERF_FOR (i, per_thread) {
      starts[i] = place(segment(i));
      if (WithIds) ends[i] = place(segment(i) + 1);
    }
    KERF_FOR (i, per_thread) {
      shared.cut(starts[i]);
      if (WithIds) shared.name(starts[i], ends[i], segment(i));
    }
    if (sync_block_count(starts[per_thread - 1] > S::positions)) break;
    // A round of nothing but empty segments may be followed by a million more.
    const i64 last = first + per_thread * S::threads - 1;
    const bool are_empty = offsets[first] == offsets[last];
    first = last + 1;
    if (are_empty)
      first =
          maximum(first_not_below</*OrEqual*/ true>(offsets, offsets[last], first, offsets.size) - 1, first);
  }
  shared.finish();
  return inside;
}

}  // namespace kerf
