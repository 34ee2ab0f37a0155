// The k least of a row that a team holds in registers, sorted. Keys are integers, and the lesser label
// wins a tie, so there is one right answer however the candidates were found.
#pragma once
#include "kerf/warp.cuh"

namespace kerf {

/// Padding has the greatest key and label.
template <class K, class L>
struct alignas(sizeof(K) + sizeof(L) == 8 ? 8 : 16) Entry {
  using Key = K;
  using Label = L;
  Label label;
  Key key;

  KERF_INLINE bool precedes(const Entry& other) const {
    if constexpr (sizeof(Entry) == 8) {
      return from_bits<i64>(*this) < from_bits<i64>(other);
    } else {
      return key < other.key || (key == other.key && label < other.label);
    }
  }
};

/// A team of several warps has its block to itself.
template <class T>
KERF_INLINE void sync_team() {
  T::warps > 1 ? sync_block() : sync_warp();
}

/// Teams that share a warp must take the same branches, so each does what any of them needs.
template <class T>
KERF_INLINE bool any_team(bool needs) {
  return T::lanes < 32 ? ballot(needs) != 0 : needs;
}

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

/// A value, and how many are at most that.
template <class Value>
struct Bound {
  Value value;
  int count;
};

/// A radix select, one bit at a time. It lowers a bound with `k` or more values until that has no more
/// than `enough`, or is the k-th value itself. `count_up_to` counts for the whole team.
template <class T, class Value, class Count>
KERF_INLINE Bound<Value> tighten(Value low, Bound<Value> high, int k, int enough, Count count_up_to) {
  KERF_ROLLED while (any_team<T>(low < high.value && high.count > enough)) {
    const Value middle = low + Value(Unsigned<Value>(wrapping_subtract(high.value, low)) / 2);
    const int count = count_up_to(middle);
    if (count >= k) {
      high.value = middle;
      high.count = count;
    } else if (middle < high.value) {
      low = middle + 1;
    }
  }
  return high;
}

/// A bit for each of a thread's items that passes.
template <int Runs, int Elements, class Item, class Test>
KERF_INLINE u64 slots_where(const Item (&items)[Runs][Elements], Test test) {
  u32 halves[2] = {};
  KERF_FOR (slot, Runs * Elements) {
    if (test(items[slot / Elements][slot % Elements])) halves[slot / 32] |= 1U << slot % 32;
  }
  return u64(halves[1]) << 32 | halves[0];
}

KERF_INLINE int count_slots(u64 slots) { return count_bits(u32(slots)) + count_bits(u32(slots >> 32)); }

/// A key that at least `k` items reach, and on random data few more. Each thread offers only the least
/// keys of `Minima` groups of its items.
template <class T, int Minima, class Item, int Runs, int Elements>
KERF_INLINE typename Item::Key rough_bound(const Item (&items)[Runs][Elements], int k) {
  using Key = typename Item::Key;
  Key minima[1][Minima];
  KERF_FOR (slot, Runs * Elements) {
    const Key key = items[slot / Elements][slot % Elements].key;
    minima[0][slot % Minima] = slot < Minima ? key : minimum(key, minima[0][slot % Minima]);
  }
  const auto count = [&](Key bound) {
    return team_sum<T, Minima>(count_slots(slots_where(minima, [=](Key key) { return key <= bound; })));
  };
  return tighten<T>(lowest<Key>(), Bound<Key>{greatest<Key>(), greatest<int>()}, k, k + k / 8, count).value;
}

/// The slots of at least `k` least items, and at most `room`. `rough` may count padding, whose label is
/// past `last_label`.
template <class T, class Item, int Runs, int Elements>
KERF_INLINE u64 exact_slots(const Item (&items)[Runs][Elements], Bound<typename Item::Key> rough,
                            typename Item::Label last_label, int k, int room) {
  using Key = typename Item::Key;
  using Label = typename Item::Label;
  const auto count = [](u64 slots) { return team_sum<T, Runs * Elements>(count_slots(slots)); };
  const auto below = [&](Key key) {
    return slots_where(items, [=](const Item& item) { return item.key < key; });
  };
  const auto up_to = [&](Key key) {
    return slots_where(items, [=](const Item& item) { return item.key <= key; });
  };

  // A row of ties has its k-th key already.
  const Key low = count(below(rough.value)) < k ? rough.value : lowest<Key>();
  const Bound<Key> key = tighten<T>(low, rough, k, room, [&](Key bound) { return count(up_to(bound)); });
  const u64 certain = below(key.value);
  const u64 possible = up_to(key.value);
  const auto with_ties = [&](Label label) {
    return certain | (possible & slots_where(items, [=](const Item& item) { return item.label <= label; }));
  };
  return with_ties(tighten<T>(Label(0), Bound<Label>{last_label, key.count}, k, room, [&](Label bound) {
                     return count(with_ties(bound));
                   }).value);
}

/// The shared memory of one team's selection.
template <class T, class Item, int Capacity>
struct Candidates {
  static constexpr int team = T::lanes * T::warps;
  /// Ranking by counting is quadratic, so it stops at runs of this length, which are then merged.
  static constexpr int run = 32;

  Item entries[Capacity];
  int warp_counts[T::warps];

  struct Share {
    int first;
    int total;
  };

  /// Where this thread's `own` candidates go among all.
  KERF_INLINE Share share_out(int own) {
    const int through = scan_lanes<T, false>(own, T::lane(), [](int a, int b) { return a + b; });
    Share share{through - own, 0};
    if constexpr (T::warps == 1) {
      share.total = state_of_lane(through, T::warp_lane(T::lanes - 1));
    } else {
      if (T::lane() == T::lanes - 1) warp_counts[T::warp()] = through;
      sync_block();
      KERF_FOR (warp, T::warps) {
        share.first += warp < T::warp() ? +warp_counts[warp] : 0;
        share.total += warp_counts[warp];
      }
    }
    return share;
  }

  /// Sorts the first `count` entries, and gives the first `k` labels. An entry stays with one thread,
  /// which works out its place.
  KERF_INLINE void rank(int count, int k, typename Item::Label* winners) {
    constexpr int held = (Capacity + team - 1) / team;
    const int thread = T::warp() * T::lanes + T::lane();
    const auto holds = [&](int i) { return thread + i * team < count; };
    Item own[held] = {};
    int place[held] = {};
    KERF_FOR (i, held) {
      if (!holds(i)) continue;
      own[i] = entries[thread + i * team];
      const int first = (thread + i * team) & -run;
      const int end = minimum(first + run, count);
      place[i] = first;
      KERF_ROLLED for (int other = first; other < end; other += 4) {
        KERF_FOR (j, 4) place[i] += other + j < end && entries[other + j].precedes(own[i]) ? 1 : 0;
      }
    }
    KERF_ROLLED for (int width = run; Capacity > run && any_team<T>(width < count); width *= 2) {
      sync_team<T>();
      KERF_FOR (i, held) {
        if (holds(i)) entries[place[i]] = own[i];
      }
      sync_team<T>();
      // A binary search of the neighbouring run.
      int below[held] = {};
      KERF_ROLLED for (int step = width; step > 0; step /= 2) {
        KERF_FOR (i, held) {
          const int probe = ((place[i] & -width) ^ width) + below[i] + step - 1;
          if (holds(i) && below[i] < width && probe < count && entries[probe].precedes(own[i]))
            below[i] += step;
        }
      }
      KERF_FOR (i, held) place[i] = (place[i] & ~width) + below[i];
    }
    KERF_FOR (i, held) {
      if (holds(i) && place[i] < k) winners[place[i]] = own[i].label;
    }
    sync_team<T>();
  }
};

/// Writes the labels of the `k` least items to `winners`, least first. Only padding has a label from
/// `label_limit` on. With no `Minima`, every row fits the candidates whole.
template <int Minima, class T, class Item, int Capacity, int Runs, int Elements>
KERF_INLINE void select_least(const Item (&items)[Runs][Elements], int k, i64 label_limit,
                              Candidates<T, Item, Capacity>& shared, typename Item::Label* winners) {
  using Key = typename Item::Key;
  const typename Item::Label last_label = label_limit - 1;
  Key bound = greatest<Key>();
  if constexpr (Minima > 0) bound = rough_bound<T, Minima>(items, k);
  u64 chosen = slots_where(
      items, [=](const Item& item) { return Minima > 0 ? item.key <= bound : item.label <= last_label; });
  auto share = shared.share_out(count_slots(chosen));
  if constexpr (Minima > 0) {
    // The greatest key lets the padding through as well.
    if (any_team<T>(share.total > Capacity || bound == greatest<Key>())) {
      chosen = exact_slots<T>(items, {bound, share.total}, last_label, k, Capacity);
      share = shared.share_out(count_slots(chosen));
    }
  }
  KERF_FOR (slot, Runs * Elements) {
    if (chosen >> slot & 1) shared.entries[share.first++] = items[slot / Elements][slot % Elements];
  }
  sync_team<T>();
  shared.rank(share.total, k, winners);
}

}  // namespace kerf
