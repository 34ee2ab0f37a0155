// Segments given as (start, length) rows in any order, which cannot be searched.
//
// A summary holds the least start and greatest end of each chunk of 64 rows, and of each block of
// 64 chunks. A tile visits only those that overlap it: few if the rows ascend, and all at worst.
// A chunk's span is rounded outward to 16 bits a side, which keeps the summary under 1% of the rows' bytes.
#pragma once
#include "kerf/segments.cuh"

namespace kerf {

constexpr int summary_fan_out = 64;

struct Span {
  i64 start;
  i64 end;

  static KERF_INLINE Span none() { return {~0ULL >> 1, 0}; }
  KERF_INLINE Span with(Span other) const { return {minimum(start, other.start), maximum(end, other.end)}; }
  KERF_INLINE bool overlaps(i64 base, int size) const { return start < base + size && end > base; }
};

/// Cuts the span of a block into at most 65,536 equal cells.
struct Cells {
  i64 start;
  int shift;

  KERF_INLINE explicit Cells(Span block)
      : start(block.start), shift(bits_needed(u64(block.end - block.start - 1) >> 16)) {}
  KERF_INLINE int at(i64 position) const { return int((position - start) >> shift); }

  /// The first cell of a chunk's span, and above it the last. No tile reaches both of an empty one's.
  KERF_INLINE u32 round(Span chunk) const {
    return chunk.end > chunk.start ? u32(at(chunk.start)) | u32(at(chunk.end - 1)) << 16 : 0xffffU;
  }
  /// For a tile that overlaps the block.
  KERF_INLINE bool overlaps(u32 rounded, i64 base, int size) const {
    return int(rounded & 0xffff) <= at(base + size - 1) && int(rounded >> 16) >= at(base);
  }
};

template <class T>
struct PackedRows {
  Column<T> starts;
  Column<T> lengths;

  KERF_INLINE Span operator[](i64 row) const {
    if (row >= starts.size) return Span::none();
    const Span span{starts[row], wrapping_add(starts[row], lengths[row])};
    return span.start >= 0 && span.end > span.start ? span : Span::none();
  }
  KERF_INLINE i64 blocks() const {
    return quotient<i64>(starts.size + summary_fan_out * summary_fan_out - 1,
                         summary_fan_out * summary_fan_out);
  }
};

/// The blocks' spans come first in the summary. Then a block has a word for each lane, with two chunks.
template <int Threads, class T>
KERF_INLINE void summarise(PackedRows<T> rows, i64* summary, i64 block, Span (&shared)[summary_fan_out]) {
  using Warp = Team<Threads, 32, 1>;
  const auto join = [](Span a, Span b) { return a.with(b); };
  // Eight lanes take a chunk, so that each has several loads in flight.
  using Eight = Team<Threads, 8, 1>;
  for (int chunk = thread_index() / 8; chunk < summary_fan_out; chunk += Threads / 8) {
    Span spans[1][summary_fan_out / 8];
    KERF_FOR (i, summary_fan_out / 8)
      spans[0][i] = rows[(block * summary_fan_out + chunk) * summary_fan_out + i * 8 + Eight::lane()];
    const Span span = reduce_warp<Eight, true>(spans, Span::none(), join);
    if (Eight::lane() == 0) shared[chunk] = span;
  }
  sync_block();
  if (thread_index() >= 32) return;
  Span chunks[1][2] = {{shared[Warp::lane()], shared[Warp::lane() + 32]}};
  const Span span = reduce_warp<Warp, true>(chunks, Span::none(), join);
  if (thread_index() == 0) store_chunk<16>(summary + 2 * block, &span);
  const Cells cells(span);
  const u32 rounded[2] = {cells.round(chunks[0][0]), cells.round(chunks[0][1])};
  store_chunk<8>(summary + 2 * rows.blocks() + block * 32 + Warp::lane(), rounded);
}

/// A position past which no segment reaches. It is the least such, unless that is close to `n`.
KERF_INLINE i64 used_end(const i64* summary, i64 blocks, i64 n) {
  const auto end_of = [&](i64 block) {
    i64 end = 0;
    if (block >= 0) load_chunk<8, /*Written*/ true>(&end, summary + 2 * block + 1);
    return end;
  };
  if (end_of(blocks - 1) >= n - n / 16) return n;
  i64 ends[1][1] = {{0}};
  for (i64 block = thread_index() % 32; block < blocks; block += 32)
    ends[0][0] = maximum(ends[0][0], end_of(block));
  return reduce_warp<Team<32, 32, 1>, true>(ends, i64(0), [](i64 a, i64 b) { return maximum(a, b); });
}

/// Calls `visit` with each of 64 numbers that is voted for: a lane's own by `low`, and 32 more by `high`.
template <class Visit>
KERF_INLINE void for_votes(bool low, bool high, Visit visit) {
  const u32 lows = ballot(low);
  KERF_ROLLED for (u64 hits = u64(ballot(high)) << 32 | lows; hits != 0; hits &= hits - 1) {
    visit(lowest_bit(hits));
  }
}

/// Calls `visit` with each chunk that may overlap the tile. The whole warp takes part.
template <class Visit>
KERF_INLINE void for_overlapping(const i64* summary, i64 blocks, i64 base, int size, Visit visit) {
  const int lane = thread_index() % 32;
  const auto span_of = [&](i64 block) {
    Span span = Span::none();
    if (block < blocks) load_chunk<16, /*Written*/ true>(&span, summary + 2 * block);
    return span;
  };
  KERF_ROLLED for (i64 first = 0; first < blocks; first += summary_fan_out) {
    const Span spans[2] = {span_of(first + lane), span_of(first + lane + 32)};
    for_votes(spans[0].overlaps(base, size), spans[1].overlaps(base, size), [&](int hit) {
      const i64 block = first + hit;
      u32 rounded[2];
      load_chunk<8, /*Written*/ true>(rounded, summary + 2 * blocks + block * 32 + lane);
      const Cells cells(span_of(block));
      for_votes(cells.overlaps(rounded[0], base, size), cells.overlaps(rounded[1], base, size),
                [&](int chunk) { visit(block * summary_fan_out + chunk); });
    });
  }
}

KERF_INLINE u32 running_parity(u32 bits) {
  KERF_FOR (i, 5) bits ^= bits << (1 << i);
  return bits;
}

/// The slots with an odd number of flips up to their place. It overwrites the flips.
template <class S, int Words>
KERF_INLINE u64 covered_slots(u32* flips) {
  // Where segments adjoin, only the first flip is left.
  bool has_gap = false;
  KERF_ROLLED for (int word = thread_index(); word < Words; word += S::threads) {
    has_gap |= flips[word] != u32(word == 0);
  }
  if (sync_block_count(has_gap) == 0) return S::all;

  u32 parity = 0;
  KERF_ROLLED for (int first = 0; first < Words && thread_index() < 32; first += 32) {
    const int word = first + thread_index();
    const u32 bits = running_parity(word < Words ? flips[word] : 0);
    const u32 odd = running_parity(ballot(bits >> 31));
    if (word < Words) flips[word] = ((odd << 1 >> thread_index() ^ parity) & 1) ? ~bits : bits;
    parity ^= odd >> 31;
  }
  sync_block();
  return S::read(flips);
}

/// Gives the slots that are in a segment.
template <class S, class Id, bool WithIds, class T>
KERF_INLINE u64 mark_packed(Boundaries<S, Id, WithIds>& shared, i64 base, i64 n, PackedRows<T> rows,
                            const i64* summary) {
  constexpr int size = S::positions;
  const auto mark_chunk = [&](i64 chunk) {
    const i64 row = chunk * summary_fan_out + thread_index() % 32;
    const Span spans[2] = {rows[row], rows[row + 32]};
    KERF_FOR (half, 2) {
      if (!spans[half].overlaps(base, size)) continue;
      const i64 start = spans[half].start - base;
      const i64 end = spans[half].end - base;
      shared.cut(start);
      shared.cut(end);
      shared.name(start, end, row + 32 * half);
      const auto flip = [&](u32 place) { atomic_xor(&shared.flips[place / 32], 1U << place % 32); };
      flip(maximum<i64>(start, 0));
      if (end < size) flip(end);
    }
  };
  for_overlapping(summary, rows.blocks(), base, size, [&](i64 chunk) {
    if (u32(chunk) % (S::threads / 32) == u32(thread_index()) / 32) mark_chunk(chunk);
  });
  if (thread_index() == 0) shared.cut(n - base);
  sync_block();
  shared.finish();
  return covered_slots<S, Boundaries<S, Id, WithIds>::words>(shared.flips) & S::within(0, n - base);
}

}  // namespace kerf
