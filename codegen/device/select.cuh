// Selects a few winners from a row that a team holds in registers. A rough bound lets some more through,
// and sorting those decides.
#pragma once
#include "kerf/candidates.cuh"

namespace kerf {

/// The sum of each thread's number in [0, Most], by one vote for each bit.
template <class T, int Most>
KERF_INLINE int team_sum(int own) {
  int sum = 0;
  KERF_UNROLL for (int bit = 1; bit <= Most; bit *= 2) {
    const bool vote = (own & bit) != 0;
    sum += bit * (T::warps > 1 ? sync_block_count(vote) : count_bits(team_votes<T, false>(vote)));
  }
  return sum;
}

/// From the least key to one that at least `k` items reach, and on random data few more. It is found by
/// halving, and each thread offers only the least keys of `Minima` groups of its items.
template <class T, int Minima, class Item, int Runs, int Elements, class Key = typename Item::Key>
KERF_INLINE Range<Key> rough_range(const Item (&items)[Runs][Elements], int k,
                                   Exchange<T, Range<Key>>& shared) {
  Key minima[1][Minima];
  KERF_FOR (slot, Runs * Elements) {
    const Key key = items[slot / Elements][slot % Elements].key;
    minima[0][slot % Minima] = slot < Minima ? key : minimum(key, minima[0][slot % Minima]);
  }
  const auto count_up_to = [&](Key bound) {
    return team_sum<T, Minima>(count_slots(slots_where(minima, [=](Key key) { return key <= bound; })));
  };

  // Padding would stretch the range, and so cost rounds.
  Range<Key> own[1][Minima];
  KERF_FOR (i, Minima)
    own[0][i] = {minima[0][i], minima[0][i] < greatest<Key>() ? +minima[0][i] : lowest<Key>()};
  const auto cover = [](Range<Key> a, Range<Key> b) {
    return Range<Key>{minimum(a.low, b.low), maximum(a.high, b.high)};
  };
  const Range<Key> all = reduce_team<T, true>(own, own[0][0], cover, shared, NoCarry{});

  Range<Key> left = all;
  int count = count_up_to(all.high);
  if (count < k) left = {greatest<Key>(), greatest<Key>()};
  KERF_ROLLED while (any_team<T>(left.low < left.high && count > k + k / 8)) {
    const Key middle = left.middle();
    const int found = count_up_to(middle);
    if (found >= k) {
      left.high = middle;
      count = found;
    } else if (middle < left.high) {
      left.low = middle + 1;
    }
  }
  return {all.low, left.high};
}

/// The slots of the team's least items: at least `k`, and at most `room`. It tries all within `keys`, then
/// halves those, and then the labels of the ties. `count` totals the team's slots.
template <class T, class Item, int Runs, int Elements, class Count>
KERF_INLINE u64 least_slots(const Item (&items)[Runs][Elements], Range<typename Item::Key> keys,
                            typename Item::Label last_label, int k, int room, Count count) {
  Range<typename Item::Label> labels{0, last_label};
  Item bound{last_label, keys.high};
  KERF_ROLLED for (bool is_first = true;; is_first = false) {
    const u64 slots = slots_up_to(items, bound);
    const int found = count(slots);
    const bool too_many = found > room;
    const bool misses = too_many || (found < k && !is_first);
    if (!any_team<T>(misses)) return slots;
    sync_team<T>();
    if (!misses) {
      k = 0;  // This team keeps its bound while others of its warp go on.
      continue;
    }
    if (keys.low < keys.high) {
      keys.keep_half(bound.key, too_many);
    } else {
      labels.keep_half(bound.label, too_many);
    }
    // Too many are mostly ties at the first bound, which the key below it shows at once.
    bound.key = is_first && keys.low < keys.high ? keys.high - 1 : keys.middle();
    bound.label = keys.low < keys.high ? last_label : labels.middle();
  }
}

/// Writes the labels of the `k` least items to `winners`, least first. Only padding has a label from
/// `label_limit` on. With no `Minima`, every row fits the candidates whole.
template <int Minima, class T, class Item, int Capacity, int Runs, int Elements>
KERF_INLINE void select_few(const Item (&items)[Runs][Elements], int k, i64 label_limit,
                            Candidates<T, Item, Capacity>& shared, typename Item::Label* winners) {
  const typename Item::Label last_label = last_below(label_limit);
  Share share{};
  const auto count = [&](u64 slots) { return (share = shared.share_out(count_slots(slots))).total; };
  u64 chosen = 0;
  if constexpr (Minima > 0) {
    chosen = least_slots<T>(items, rough_range<T, Minima>(items, k, shared.exchange), last_label, k, Capacity,
                            count);
  } else {
    count(chosen = slots_where(items, [=](const Item& item) { return item.label <= last_label; }));
  }
  shared.gather(items, chosen, share);
  shared.rank(share.total, k, winners);
}

}  // namespace kerf
