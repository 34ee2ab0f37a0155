// One pass of a stable radix sort. A block owns one span of a row: first all blocks count their digits,
// then each moves its elements to where those counts put them. It does so a tile at a time, which it first
// sorts in shared memory, so that neighbouring threads write to neighbouring places.
#pragma once
#include "kerf/access.cuh"
#include "kerf/team.cuh"

namespace kerf {

/// A block has one thread for each digit.
constexpr int digit_bits = 8;
constexpr int digits = 1 << digit_bits;

/// How many keys with this digit the warp has met before this lane's. `met` counts them for each digit.
KERF_INLINE int rank_in_warp(int digit, int* met) {
  u32 peers = ~0U;
  KERF_FOR (bit, digit_bits) peers &= ballot(digit >> bit & 1) ^ (digit >> bit & 1 ? 0 : ~0U);
  const int before = count_bits(peers & ((1U << thread_index() % 32) - 1));
  // One lane adds for each digit, and the shuffle keeps the calls apart, so the sums have one order.
  const int earlier = before == 0 ? atomic_add(&met[digit], count_bits(peers)) : 0;
  return int(shuffle_from(earlier, lowest_bit(peers))) + before;
}

/// Integers that each carry a label, or the bits of floats that travel alone.
enum class Keys { labelled, rising_floats, falling_floats };

KERF_INLINE i32 order_of_bits(i32 bits) { return order_key(from_bits<float>(bits)); }
KERF_INLINE i64 order_of_bits(i64 bits) { return order_key(from_bits<double>(bits)); }

template <class Key, class Label, int Rounds, Keys Kind>
struct RadixPass {
  using Threads = Team<digits, digits, 1>;
  static constexpr int tile = digits * Rounds;
  /// No span has 2^31 keys, and atomics of 64 bits in shared memory are slow where many keys are alike.
  using Histogram = int[digits];
  struct Shared {
    /// First how many keys of a digit each warp has, then the slot of the first of them.
    int warps[Threads::warps][digits];
    /// For each digit, what to add to a slot to get its place in the row.
    Label offsets[digits];
    /// The keys pass through first, and then their labels.
    union {
      Key keys[tile];
      Label labels[tile];
    };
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
    if constexpr (Kind != Keys::labelled)
      key = Kind == Keys::rising_floats ? order_of_bits(key) : ~order_of_bits(key);
    return int(Unsigned<Key>(key ^ lowest<Key>()) >> shift) & (digits - 1);
  }

  /// How many of the span's keys have this thread's digit.
  KERF_INLINE Label count(Histogram& histogram) const {
    histogram[thread_index()] = 0;
    sync_block();
    const i64 end = span_start(block % spans + 1);
    for (i64 first = span_start(block % spans); first < end; first += tile) {
      const int size = int(minimum<i64>(end - first, tile));
      Key own[Rounds];
      load(own, keys + row_start() + first, thread_index(), digits, size);
      KERF_FOR (r, Rounds) {
        if (thread_index() + r * digits < size) atomic_add(&histogram[digit_of(own[r])], 1);
      }
    }
    sync_block();
    return histogram[thread_index()];
  }

  /// Without `labels`, a key's label is its position. Without `moved_keys`, only labels are written. A row of
  /// one span is one tile, and has no `counts`.
  KERF_INLINE void move(const Label* labels, const Label* counts, Key* moved_keys, Label* moved_labels,
                        Shared& shared) const {
    Label next = spans > 1 ? first_place(counts, shared) : 0;
    const i64 end = span_start(block % spans + 1);
    for (i64 first = span_start(block % spans); first < end; first += tile) {
      const int size = int(minimum<i64>(end - first, tile));
      int slots[Rounds];
      sort_tile(slots, first, size, next, shared);
      // The digit of each slot, four to a register.
      unsigned char sorted[1][(Rounds + 3) / 4 * 4] = {};
      KERF_FOR (r, Rounds) {
        const int slot = thread_index() + r * digits;
        if (slot >= size) continue;
        const Key key = shared.keys[slot];
        sorted[0][r] = digit_of(key);
        if (moved_keys) (moved_keys + row_start())[shared.offsets[sorted[0][r]] + slot] = key;
      }
      if constexpr (Kind == Keys::labelled) {
        make_opaque(sorted);
        sort_labels(labels, slots, first, size, shared);
        KERF_FOR (r, Rounds) {
          const int slot = thread_index() + r * digits;
          if (slot < size)
            (moved_labels + row_start())[shared.offsets[sorted[0][r]] + slot] = shared.labels[slot];
        }
      }
    }
  }

 private:
  /// A thread's elements of a tile. Each warp takes a stretch, 32 keys in a round.
  struct Share {
    int rounds;
    int start;
    int end;
    KERF_INLINE explicit Share(int size)
        : rounds((size + digits - 1) / digits),
          start(Threads::warp() * rounds * 32 + Threads::lane()),
          end(minimum((Threads::warp() + 1) * rounds * 32, size)) {}
  };

  /// Every `step`th element from `first` up to `end`.
  template <class T>
  static KERF_INLINE void load(T (&own)[Rounds], const T* from, int first, int step, int end) {
    KERF_FOR (r, Rounds) own[r] = r * step < end - first ? from[i64(first) + r * step] : T(0);
  }

  static KERF_INLINE Label sum_of_lower_digits(Label own, Shared& shared) {
    Label sum[1][1] = {{own}};
    scan_team<Threads, false, true, false>(
        sum, 0, Label(0), [](Label a, Label b) { return a + b; }, shared.exchange, NoCarry{});
    return sum[0][0];
  }

  /// Where in the row the span's first key with this thread's digit goes.
  KERF_INLINE Label first_place(const Label* counts, Shared& shared) const {
    Label total = 0;
    Label earlier = 0;
    const Label* const of_digit = counts + block / spans * spans * digits + thread_index();
    const int own_span = int(block % spans);
    KERF_ROLLED for (int first = 0; first < spans; first += Rounds) {
      KERF_FOR (i, Rounds) {
        const Label count = first + i < int(spans) ? of_digit[(first + i) * digits] : 0;
        total += count;
        if (first + i < own_span) earlier += count;
      }
    }
    return sum_of_lower_digits(total, shared) + earlier;
  }

  /// Turns the warps' counts into slots, and moves `next`, the place for this thread's digit, past the tile.
  KERF_INLINE void assign_slots(Label& next, Shared& shared) const {
    int before[Threads::warps];
    int total = 0;
    KERF_FOR (warp, Threads::warps) {
      before[warp] = total;
      total += shared.warps[warp][thread_index()];
    }
    const int slot = int(sum_of_lower_digits(total, shared));
    KERF_FOR (warp, Threads::warps) shared.warps[warp][thread_index()] = slot + before[warp];
    shared.offsets[thread_index()] = spans > 1 ? next - slot : 0;
    next += total;
  }

  /// Leaves the keys in shared memory, and says where each of the thread's own went. What fills up the last
  /// round stays last.
  KERF_INLINE void sort_tile(int (&slots)[Rounds], i64 first, int size, Label& next, Shared& shared) const {
    const Share mine(size);
    Key own[Rounds];
    load(own, keys + row_start() + first, mine.start, 32, mine.end);
    KERF_FOR (warp, Threads::warps) shared.warps[warp][thread_index()] = 0;
    sync_block();

    int* const of_warp = shared.warps[Threads::warp()];
    const auto own_digit = [&](int r) {
      return r * 32 < mine.end - mine.start ? digit_of(own[r]) : digits - 1;
    };
    KERF_FOR (r, Rounds) slots[r] = r < mine.rounds ? rank_in_warp(own_digit(r), of_warp) : 0;
    sync_block();
    assign_slots(next, shared);
    sync_block();

    KERF_FOR (r, Rounds) {
      if (r >= mine.rounds) continue;
      slots[r] += of_warp[own_digit(r)];
      shared.keys[slots[r]] = own[r];
    }
    sync_block();
  }

  KERF_INLINE void sort_labels(const Label* labels, const int (&slots)[Rounds], i64 first, int size,
                               Shared& shared) const {
    const Share mine(size);
    Label own[Rounds];
    if (labels) load(own, labels + row_start() + first, mine.start, 32, mine.end);
    sync_block();
    KERF_FOR (r, Rounds) {
      if (r < mine.rounds) shared.labels[slots[r]] = labels ? own[r] : Label(first + mine.start + r * 32);
    }
    sync_block();
  }
};

}  // namespace kerf
