// One pass of a stable radix sort. A block owns one span of a row: first all blocks count their digits,
// then each moves its elements, in order, to where those counts put them.
#pragma once
#include "kerf/access.cuh"
#include "kerf/team.cuh"

namespace kerf {

/// A block has one thread for each digit.
constexpr int digit_bits = 8;
constexpr int digits = 1 << digit_bits;

template <class Key, class Label>
struct RadixPass {
  using Threads = Team<digits, digits, 1>;
  struct Shared {
    Label counts[Threads::warps][digits];
    Exchange<Threads, Label> exchange;
  };

  const Key* keys;
  i64 length;
  /// For each row.
  i64 spans;
  int shift;
  u32 block;

  KERF_INLINE i64 row_start() const { return block / spans * length; }
  KERF_INLINE i64 span_start(i64 span) const { return minimum((length + spans - 1) / spans * span, length); }
  KERF_INLINE int digit_of(Key key) const {
    return int(Unsigned<Key>(key ^ lowest<Key>()) >> shift) & (digits - 1);
  }

  /// How many of the span's keys have this thread's digit.
  KERF_INLINE Label count(Shared& shared) const {
    shared.counts[0][thread_index()] = 0;
    sync_block();
    const i64 end = span_start(block % spans + 1);
    for (i64 at = span_start(block % spans) + thread_index(); at < end; at += digits)
      atomic_add(&shared.counts[0][digit_of(keys[row_start() + at])], Label(1));
    sync_block();
    return shared.counts[0][thread_index()];
  }

  /// Where in the row the span's first key with this thread's digit goes. A row of one span has no `counts`.
  KERF_INLINE Label first_place(const Label* counts, Shared& shared) const {
    Label total[1][1] = {{spans == 1 ? count(shared) : Label(0)}};
    Label earlier = 0;
    for (i64 span = 0; spans > 1 && span < spans; ++span) {
      const Label own = counts[(block / spans * spans + span) * digits + thread_index()];
      total[0][0] += own;
      if (span < block % spans) earlier += own;
    }
    scan_team<Threads, false, true, false>(
        total, 0, Label(0), [](Label a, Label b) { return a + b; }, shared.exchange, NoCarry{});
    return total[0][0] + earlier;
  }

  /// Without `labels`, a key's label is its position. Without `moved_keys`, only labels are written.
  KERF_INLINE void move(const Label* labels, const Label* counts, Key* moved_keys, Label* moved_labels,
                        Shared& shared) const {
    Label next = first_place(counts, shared);
    const i64 end = span_start(block % spans + 1);
    for (i64 first = span_start(block % spans); first < end; first += digits) {
      const i64 at = first + thread_index();
      const Key key = at < end ? keys[row_start() + at] : Key(0);
      const int digit = digit_of(key);
      u32 peers = ballot(at < end);
      KERF_FOR (bit, digit_bits) peers &= ballot(digit >> bit & 1) ^ (digit >> bit & 1 ? 0 : ~0U);
      const int rank = count_bits(peers & ((1U << Threads::lane()) - 1));

      KERF_FOR (warp, Threads::warps) shared.counts[warp][thread_index()] = 0;
      sync_block();
      if (at < end && rank == 0) shared.counts[Threads::warp()][digit] = count_bits(peers);
      sync_block();
      KERF_FOR (warp, Threads::warps) {
        const Label own = shared.counts[warp][thread_index()];
        shared.counts[warp][thread_index()] = next;
        next += own;
      }
      sync_block();
      if (at < end) {
        const i64 place = row_start() + shared.counts[Threads::warp()][digit] + rank;
        if (moved_keys) moved_keys[place] = key;
        moved_labels[place] = labels ? labels[row_start() + at] : Label(at);
      }
      sync_block();
    }
  }
};

}  // namespace kerf
