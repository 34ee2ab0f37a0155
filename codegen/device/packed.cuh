// Segments given as (start, length) rows in any order, which cannot be searched.
//
// A summary holds the least start and greatest end of each chunk of 64 rows, and of each block of
// 64 chunks. A tile visits only those that overlap it: few if the rows ascend, and all at worst.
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

/// The blocks' spans come first in the summary, then the chunks'.
template <int Threads, class T>
KERF_INLINE void summarise(PackedRows<T> rows, i64* summary, i64 block, Span (&shared)[summary_fan_out]) {
  using Warp = Team<Threads, 32, 1>;
  const auto join = [](Span a, Span b) { return a.with(b); };
  const auto join_warp = [&](Span a, Span b) {
    Span pair[1][2] = {{a, b}};
    return reduce_warp<Warp, true>(pair, Span::none(), join);
  };
  // Eight lanes take a chunk, so that each has several loads in flight.
  using Eight = Team<Threads, 8, 1>;
  for (int chunk = thread_index() / 8; chunk < summary_fan_out; chunk += Threads / 8) {
    Span spans[1][summary_fan_out / 8];
    KERF_FOR (i, summary_fan_out / 8)
      spans[0][i] = rows[(block * summary_fan_out + chunk) * summary_fan_out + i * 8 + Eight::lane()];
    const Span span = reduce_warp<Eight, true>(spans, Span::none(), join);
    if (Eight::lane() > 0) continue;
    shared[chunk] = span;
    store_chunk<16>(summary + 2 * (rows.blocks() + block * summary_fan_out + chunk), &span);
  }
  sync_block();
  if (thread_index() >= 32) return;
  const Span span = join_warp(shared[Warp::lane()], shared[Warp::lane() + 32]);
  if (thread_index() == 0) store_chunk<16>(summary + 2 * block, &span);
}

/// Calls `visit` with each of 64 spans that overlaps the tile. The whole warp takes part.
template <class Visit>
KERF_INLINE void for_overlapping(const i64* spans, i64 count, i64 base, int size, Visit visit) {
  Span own[2] = {Span::none(), Span::none()};
  KERF_FOR (half, 2) {
    const int i = half * 32 + thread_index() % 32;
    if (i < count) load_chunk<16, /*Written*/ true>(&own[half], spans + 2 * i);
  }
  const u32 low = ballot(own[0].overlaps(base, size));
  KERF_ROLLED for (u64 hits = u64(ballot(own[1].overlaps(base, size))) << 32 | low; hits != 0;
                   hits &= hits - 1) {
    visit(u32(hits) ? lowest_bit(u32(hits)) : 32 + lowest_bit(u32(hits >> 32)));
  }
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
      const u32 flips[2] = {u32(maximum<i64>(start, 0)), u32(minimum<i64>(end, size))};
      KERF_FOR (i, 2) atomic_xor(&shared.covered[flips[i] / 32], 1U << flips[i] % 32);
    }
  };
  const i64 blocks = rows.blocks();
  KERF_ROLLED for (i64 first = 0; first < blocks; first += summary_fan_out) {
    for_overlapping(summary + 2 * first, blocks - first, base, size, [&](int block) {
      const i64 chunks = (first + block) * summary_fan_out;
      for_overlapping(summary + 2 * (blocks + chunks), summary_fan_out, base, size, [&](int chunk) {
        if (chunk % (S::threads / 32) == thread_index() / 32) mark_chunk(chunks + chunk);
      });
    });
  }
  if (thread_index() == 0) shared.cut(n - base);
  sync_block();
  shared.template finish<true>();
  return S::read(shared.covered) & S::within(0, n - base);
}

}  // namespace kerf
