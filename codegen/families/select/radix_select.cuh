// Selects many winners exactly, a digit at a time, so that a block sorts no more than those, or nothing.
#pragma once
#include "kerf/candidates.cuh"

namespace kerf {

/// The values that hold the last winner: how many there are, and how many of them win.
struct Undecided {
  int count;
  int wanted;
};

/// Narrows `range` until all its values win, or it is one value. A digit has a bucket for each thread.
template <class Value, class T, class Item, int Capacity, int Runs, int Elements, class ValueOf>
KERF_INLINE Value narrow_by_digits(const Item (&items)[Runs][Elements], Range<Value> range, ValueOf value_of,
                                   Undecided& left, Candidates<T, Item, Capacity>& shared) {
  using Offset = Unsigned<Value>;
  auto& [counts, found] = shared.histogram;
  bool has_any = true;
  KERF_ROLLED while (left.count > left.wanted && range.low < range.high) {
    const Offset span = range.span();
    const int shift = maximum(bits_needed(span) - highest_bit(T::threads), 0);
    counts[thread_index()] = 0;
    if (thread_index() == 0) counts[T::threads] = 0;
    sync_block();
    if (has_any) {
      has_any = false;
      KERF_FOR (slot, Runs * Elements) {
        const Offset offset = wrapping_subtract(value_of(items[slot / Elements][slot % Elements]), range.low);
        atomic_add(&counts[offset <= span ? u32(offset >> shift) : T::threads], 1);
        has_any |= offset <= span;
      }
    }
    sync_block();
    const int own = counts[thread_index()];
    const Share share = shared.share_out(own);
    if (share.total <= left.wanted) {
      left.count = share.total;
      sync_block();
      break;
    }
    if (share.first < left.wanted && left.wanted <= share.first + own)
      found = {thread_index(), own, left.wanted - share.first};
    sync_block();
    const Offset skipped = Offset(found.bucket) << shift;
    range.low = wrapping_add(range.low, Value(skipped));
    range.high = range.low + Value(minimum<Offset>(span - skipped, (Offset(1) << shift) - 1));
    left = {found.count, found.wanted};
  }
  return range.high;
}

/// As `select_few`, for a team that is its block. Without `Sorted`, the winners keep their order. The
/// lowest `Spare` bits of the keys tell none apart, and dropping them saves ties a digit or two. It gives
/// the number of winners, which is below `k` where there are no more.
template <bool Sorted, int Spare, class T, class Item, int Capacity, int Runs, int Elements>
KERF_INLINE int select_many(Item (&items)[Runs][Elements], int k, i64 label_limit,
                            Candidates<T, Item, Capacity>& shared, typename Item::Label* winners) {
  static_assert(T::warps * 32 == T::threads && T::warps > 1);
  using Key = typename Item::Key;
  using Label = typename Item::Label;
  KERF_FOR (slot, Runs * Elements) items[slot / Elements][slot % Elements].key >>= Spare;
  const Range<Key> keys{lowest<Key>() >> Spare, greatest<Key>() >> Spare};
  Undecided left{greatest<int>(), maximum(k, 1)};
  const Key key = narrow_by_digits<Key>(items, keys, [](const Item& item) { return item.key; }, left, shared);
  const Label label = narrow_by_digits<Label>(
      items, {0, Label(last_below(label_limit))},
      [=](const Item& item) { return item.key == key ? +item.label : -1; }, left, shared);

  const u64 chosen = slots_where(items, [=](const Item& item) { return !Item{label, key}.precedes(item); });
  const Share share = shared.share_out(count_slots(chosen));
  if constexpr (Sorted) {
    shared.template gather</*Placed*/ false>(items, chosen, share);
    shared.sort(share.total, k, winners);
  } else {
    int first = state_of_lane(share.first, 0);
    KERF_FOR (r, Runs) {
      const u32 own = u32(chosen >> r * Elements) & ((1U << Elements) - 1);
      const int through =
          scan_lanes<T, false>(count_bits(own), T::lane(), [](int a, int b) { return a + b; });
      Label* next = winners + first + through - count_bits(own);
      KERF_FOR (e, Elements) {
        if (own >> e & 1) *next++ = items[r][e].label;
      }
      first += state_of_lane(through, T::lanes - 1);
    }
    sync_block();
  }
  return share.total;
}

}  // namespace kerf
