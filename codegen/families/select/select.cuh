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
  KERF_ROLLED while (any_team<T>(left.low < left.high && count > k + k / 5)) {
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

/// Some of the team's least items: this thread's slots of them, and their place among all.
struct Choice {
  u64 slots;
  Share share;
};

/// Narrows a choice of all items up to the last of `keys` until it fits `room`, and keeps at least `k`. It
/// searches for a lower key, and then for a label among the ties.
template <class T, class Key, class Label, class KeysUpTo, class LabelsUpTo, class Count>
KERF_INLINE Choice narrow_choice(Choice enough, Range<Key> keys, Label last_label, int k, int room,
                                 KeysUpTo keys_up_to, LabelsUpTo labels_up_to, Count counted) {
  using Bound = decltype(Key() + Label());
  Range<Bound> bounds{keys.low, keys.high};
  Choice too_few{};
  bool by_label = false;
  KERF_ROLLED for (int round = 0; any_team<T>(enough.share.total > room); ++round) {
    if (bounds.low == bounds.high && !by_label) {
      bounds = {0, last_label};
      by_label = true;
      round = 0;
    }
    // Interpolation suits sorted rows and ties that lie evenly. The bound just below shows a heap of ties.
    const int below = too_few.share.total;
    const Bound bound = round == 0   ? bounds.at(k + (room - k) / 8 - below, enough.share.total - below)
                        : round == 1 ? wrapping_subtract(bounds.high, Bound(1))
                                     : bounds.middle();
    sync_team<T>();
    const Choice choice = counted(by_label ? too_few.slots | (enough.slots & labels_up_to(Label(bound)))
                                           : keys_up_to(Key(bound)));
    if (enough.share.total <= room) continue;  // Other teams of its warp still search.
    const bool is_enough = choice.share.total >= k;
    bounds.keep_half(bound, is_enough);
    too_few = pick(is_enough, too_few, choice);
    enough = pick(is_enough, choice, enough);
  }
  return enough;
}

/// Writes the labels of the `k` least items to `winners`, least first. Only padding has a label from
/// `label_limit` on. With no `Minima`, every row fits the candidates whole. With `Placed`, each label is its
/// item's position, and takes no register.
template <int Minima, bool Placed, class T, class Item, int Capacity, int Runs, int Elements>
KERF_INLINE void select_few(const Item (&items)[Runs][Elements], int k, i64 label_limit,
                            Candidates<T, Item, Capacity>& shared, typename Item::Label* winners) {
  using Key = typename Item::Key;
  using Label = typename Item::Label;
  const Label last_label = last_below(label_limit);
  const auto keys_up_to = [&](Key bound) {
    return slots_where(items, [=](const Item& item) { return item.key <= bound; });
  };
  const auto labels_up_to = [&](Label bound) {
    if constexpr (Placed) return Slots<T, Runs, Elements>::within(0, i64(bound) + 1);
    return slots_where(items, [=](const Item& item) { return item.label <= bound; });
  };
  const auto counted = [&](u64 slots) { return Choice{slots, shared.share_out(count_slots(slots))}; };

  if constexpr (Minima > 0) {
    const Range<Key> keys = rough_range<T, Minima>(items, k, shared.exchange);
    Choice choice = counted(keys.high < greatest<Key>() ? keys_up_to(keys.high) : labels_up_to(last_label));
    choice = narrow_choice<T>(choice, keys, last_label, k, Capacity, keys_up_to, labels_up_to, counted);
    shared.template gather<Placed>(items, choice.slots, choice.share);
    shared.rank(choice.share.total, k, winners);
  } else {
    shared.sort_row(items, k, winners);
  }
}

}  // namespace kerf
