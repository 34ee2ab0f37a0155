// Sorts what a team holds in registers. Each thread sorts its own, a few lanes merge theirs by shuffles, and
// longer runs are merged through shared memory. Equal items must be alike in every way.
#pragma once
#include "kerf/team.cuh"

namespace kerf {

/// An integer key, and a label of which the lesser wins a tie.
template <class K, class L>
struct alignas(sizeof(K) + sizeof(L) == 8 ? 8 : 16) Entry {
  using Key = K;
  using Label = L;
  Label label;
  Key key;

  static KERF_INLINE Entry padding() { return {greatest<Label>(), greatest<Key>()}; }

  KERF_INLINE bool precedes(const Entry& other) const {
    if constexpr (sizeof(Entry) == 8) {
      return from_bits<i64>(*this) < from_bits<i64>(other);
    } else {
      return key < other.key || (key == other.key && label < other.label);
    }
  }
};

/// A power of two of items in shared memory, shuffled within lines so that lanes which each write a run of
/// neighbours meet in no bank.
template <class Item>
struct Shuffled {
  static constexpr u32 size = sizeof(Item);
  static constexpr u32 line = 128 / size;
  Item* items;

  KERF_INLINE Item& operator[](u32 i) const { return at_byte(i * size); }
  /// Item `i ^ step`. For a constant step it takes one instruction.
  KERF_INLINE Item& at(u32 i, u32 step) const {
    return stored_at(shuffled(i * size) ^ shuffled(step * size));
  }
  /// The item that would lie at this byte if none were shuffled.
  KERF_INLINE Item& at_byte(u32 byte) const { return stored_at(shuffled(byte)); }

 private:
  static KERF_INLINE u32 shuffled(u32 byte) { return byte ^ (byte / line & (128 - size)); }
  KERF_INLINE Item& stored_at(u32 byte) const {
    return *reinterpret_cast<Item*>(reinterpret_cast<char*>(items) + byte);
  }
};

template <class Item>
KERF_INLINE void put_in_order(Item& first, Item& second) {
  const bool swaps = second.precedes(first);
  const Item lesser = pick(swaps, second, first);
  second = pick(swaps, first, second);
  first = lesser;
}

/// Batcher's odd-even merge of the two halves of every `Step`th item among `Count`.
template <int First, int Count, int Step, class Item, int Held>
KERF_INLINE void merge_halves(Item (&own)[Held]) {
  if constexpr (2 * Step < Count) {
    merge_halves<First, Count, 2 * Step>(own);
    merge_halves<First + Step, Count, 2 * Step>(own);
    KERF_FOR (i, Count / (2 * Step) - 1)
      put_in_order(own[First + (2 * i + 1) * Step], own[First + (2 * i + 2) * Step]);
  } else {
    put_in_order(own[First], own[First + Step]);
  }
}

template <int First, int Count, class Item, int Held>
KERF_INLINE void sort_own(Item (&own)[Held]) {
  if constexpr (Count > 1) {
    sort_own<First, Count / 2>(own);
    sort_own<First + Count / 2, Count / 2>(own);
    merge_halves<First, Count, 1>(own);
  }
}

/// For items that rise and then fall, or any rotation of such.
template <int Apart, class Item, int Held>
KERF_INLINE void sort_bitonic(Item (&own)[Held]) {
  if constexpr (Apart > 0) {
    KERF_FOR (e, Held) {
      if ((e & Apart) == 0) put_in_order(own[e], own[e | Apart]);
    }
    sort_bitonic<Apart / 2>(own);
  }
}

/// Merges the sorted runs of two halves of each group of `lanes`.
template <class Item, int Held>
KERF_INLINE void merge_lanes(Item (&own)[Held], int lanes) {
  const auto across = [](Item item, int mask) {
    return move_words(item, [=](u32 word) { return shuffle_xor(word, mask); });
  };
  const auto keep = [](Item& item, Item other, int bit) {
    item = pick(other.precedes(item) == ((thread_index() & bit) == 0), other, item);
  };
  KERF_FOR (e, (Held + 1) / 2) {
    const Item first = across(own[e], lanes - 1);
    if (Held > 1) keep(own[e], across(own[Held - 1 - e], lanes - 1), lanes / 2);
    keep(own[Held - 1 - e], first, lanes / 2);
  }
  KERF_ROLLED for (int bit = lanes / 4; bit > 0; bit /= 2) {
    KERF_FOR (e, Held) keep(own[e], across(own[e], bit), bit);
  }
  sort_bitonic<Held / 2>(own);
}

/// The items from `first` on rise for `rising` places, and then fall for `falling`. Takes those of rank
/// `skipped` and up, eating from both ends, so that neither end can run out.
template <class Item, int Held>
KERF_INLINE void take_merged(Item (&own)[Held], Shuffled<Item> items, int first, int rising, int falling,
                             int skipped) {
  const int between = rising + falling - skipped;
  int left = first + maximum(skipped - falling, 0);
  KERF_ROLLED for (int high = first + minimum(skipped, rising); left < high;) {
    const int middle = (left + high) >> 1;
    const bool is_past = items[middle + between].precedes(items[middle]);
    high = is_past ? middle : high;
    left = is_past ? left : middle + 1;
  }
  constexpr int size = sizeof(Item);
  Item from_left = items[left];
  Item from_right = items[left + between - 1];
  int byte = left * size;
  KERF_FOR (e, Held) {
    const bool goes_right = from_right.precedes(from_left);
    own[e] = pick(goes_right, from_right, from_left);
    if (e + 1 == Held) continue;
    if (!goes_right) byte += size;
    const Item next = items.at_byte(goes_right ? byte + (between - 2 - e) * size : byte);
    from_left = pick(goes_right, from_left, next);
    from_right = pick(goes_right, next, from_right);
  }
}

/// Sorts the items of the team's first `Sorters` threads, and leaves them in `items`. Both counts are powers
/// of two. The whole team calls it, and no thread may still be reading `items`. The items from `count` on are
/// padding.
template <class T, int Sorters, class Item, int Held>
KERF_INLINE void sort_team(Item (&own)[Held], Shuffled<Item> items, int count = Sorters * Held) {
  // A merge in shared memory starts with a search, which pays only over many items.
  constexpr int most_lanes = Held >= 16 ? 8 : Held >= 8 ? 16 : 32;
  constexpr int lanes = Sorters < most_lanes ? Sorters : most_lanes;
  const int thread = T::warp() * T::lanes + T::lane();
  const int first = thread * Held;
  if (T::warp() * 32 * Held < count) {
    sort_own<0, Held>(own);
    KERF_ROLLED for (int merged = 2; merged <= lanes; merged *= 2) merge_lanes(own, merged);
  }
  KERF_ROLLED for (int run = lanes * Held;; run *= 2) {
    // Every second run is laid down backwards.
    const bool is_second = (first & run) != 0;
    if (thread < Sorters) {
      KERF_FOR (e, Held) items.at(first ^ (is_second ? run - 1 : 0), e) = own[e];
    }
    sync_team<T>();
    if (run == Sorters * Held) return;
    const int pair = first & -(2 * run);
    // Items that lie beyond all of the other run stay where they are.
    if (thread < Sorters && (is_second ? own[0].precedes(items[pair + run - 1])
                                       : items[pair + 2 * run - 1].precedes(own[Held - 1]))) {
      take_merged(own, items, pair, run, run, first - pair);
    }
    sync_team<T>();
  }
}

}  // namespace kerf
