// The items that may win a selection, which a team gathers and sorts in shared memory. Keys are integers, and
// the lesser label wins a tie, so there is one right answer however the candidates were found.
#pragma once
#include "kerf/slots.cuh"
#include "kerf/team_sort.cuh"

namespace kerf {

/// Entries compare their labels as unsigned, so not even an empty row may give -1.
KERF_INLINE i64 last_below(i64 label_limit) { return maximum<i64>(label_limit - 1, 0); }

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

/// Both ends belong to it.
template <class Value>
struct Range {
  Value low;
  Value high;

  KERF_INLINE Unsigned<Value> span() const { return wrapping_subtract(high, low); }
  KERF_INLINE Value middle() const { return low + Value(span() / 2); }
  /// About `part / whole` of the way. `part` is below `whole` and 2^16.
  KERF_INLINE Value at(u32 part, u32 whole) const {
    const u32 share = quotient(part << 16, whole);
    return wrapping_add(low, Value((span() >> 16) * share + ((span() & 0xffff) * share >> 16)));
  }
  KERF_INLINE void keep_half(Value last_of_lower, bool lower) {
    high = lower ? +last_of_lower : +high;
    low = lower ? +low : last_of_lower + 1;
  }
};

/// Teams that share a warp must take the same branches, so each does what any of them needs.
template <class T>
KERF_INLINE bool any_team(bool needs) {
  return T::lanes < 32 ? ballot(needs) != 0 : needs;
}

/// Where a thread's candidates go among all.
struct Share {
  int first;
  int total;
};

template <int Buckets>
struct Histogram {
  /// The last takes what is out of range, which costs less than a branch.
  int counts[Buckets + 1];
  /// The bucket that holds the last winner. Aligned, so that a wide load of it takes in no count.
  struct alignas(16) {
    int bucket;
    int count;
    int wanted;
  } found;
};

template <class T, class Item, int Capacity>
struct Candidates {
  static constexpr int team = T::lanes * T::warps;
  static constexpr int held = (Capacity + team - 1) / team;
  /// Ranking by counting is quadratic, so it stops at runs of this length, which are then merged.
  static constexpr int run = Capacity <= 256 ? 64 : 32;
  /// It reads this many at a time.
  static constexpr int stride = 4;

  union {
    Exchange<T, Range<typename Item::Key>> exchange;
    Histogram<T::warps == 1 ? 1 : team> histogram;
    alignas(16) Item entries[(Capacity + stride - 1) / stride * stride];
  };
  int warp_counts[T::warps];

  static KERF_INLINE int thread() { return T::warp() * T::lanes + T::lane(); }

  KERF_INLINE Share share_out(int own) {
    const auto add = [](int a, int b) { return a + b; };
    const int through = scan_lanes<T, false>(own, T::lane(), add);
    if constexpr (T::warps == 1) {
      return {through - own, state_of_lane(through, T::warp_lane(T::lanes - 1))};
    } else {
      if (T::lane() == T::lanes - 1) warp_counts[T::warp()] = through;
      sync_block();
      using Warps = Team<T::threads, T::warps, 1>;
      const int count = warp_counts[Warps::lane()];
      const int warps_through = scan_lanes<Warps, false>(count, Warps::lane(), add);
      return {through - own + state_of_lane(warps_through - count, T::warp()),
              state_of_lane(warps_through, T::warps - 1)};
    }
  }

  /// With `Placed`, each label is its item's position, and is worked out only for the chosen.
  template <bool Placed, int Runs, int Elements>
  KERF_INLINE void gather(const Item (&items)[Runs][Elements], u64 chosen, Share share) {
    Item* next = entries + share.first;
    KERF_FOR (slot, Runs * Elements) {
      const Item& item = items[slot / Elements][slot % Elements];
      if (!(chosen >> slot & 1)) continue;
      if constexpr (Placed) {
        next++->key = item.key;
      } else {
        *next++ = item;
      }
    }
    next = entries + share.first;
    KERF_ROLLED for (u64 left = Placed ? chosen : 0; left != 0; left &= left - 1) {
      const u32 slot = lowest_bit(left);
      next++->label = Slots<T, Runs, Elements>::local(slot / Elements) + slot % Elements;
    }
    KERF_ROLLED for (int i = share.total + thread(); i < ((share.total + stride - 1) & -stride); i += team)
        entries[i] = Item::padding();
    sync_team<T>();
  }

  /// As `rank`, for entries that about fill the capacity, which is a power of two.
  KERF_INLINE void sort(int count, int k, typename Item::Label* winners) {
    Item own[sorted_by_each];
    KERF_FOR (e, sorted_by_each) {
      const int i = thread() + e * sorters;
      own[e] = Item::padding();
      if (thread() < sorters && i < count) own[e] = entries[i];
    }
    sync_team<T>();
    sort(own, k, winners);
  }

  /// The same for a whole row, padding and all.
  template <int Runs, int Elements>
  KERF_INLINE void sort_row(const Item (&items)[Runs][Elements], int k, typename Item::Label* winners) {
    using Own = Slots<T, Runs, Elements>;
    if constexpr (Runs * Elements == sorted_by_each && sorters == team) {
      Item own[sorted_by_each];
      KERF_FOR (slot, sorted_by_each) own[slot] = items[slot / Elements][slot % Elements];
      sort(own, k, winners);
    } else {
      KERF_FOR (slot, Runs * Elements) {
        const int place = Own::local(slot / Elements) + slot % Elements;
        if (place < Capacity) entries[place] = items[slot / Elements][slot % Elements];
      }
      sync_team<T>();
      sort(Own::positions, k, winners);
    }
  }

  /// Sorts the first `count` entries, and gives the first `k` labels. An entry stays with one thread,
  /// which works out its place.
  KERF_INLINE void rank(int count, int k, typename Item::Label* winners) {
    const auto holds = [&](int i) { return thread() + i * team < count; };
    Item own[held] = {};
    int place[held];
    KERF_FOR (i, held) {
      // Cleared as a whole, the places may share 64-bit registers, which ptxas gets wrong.
      place[i] = 0;
      if (!holds(i)) continue;
      own[i] = entries[thread() + i * team];
      const int first = (thread() + i * team) & -run;
      float ahead = 0;  // As an integer, it would take one more instruction for each.
      KERF_ROLLED for (int other = first; other < minimum(first + run, count); other += stride) {
        KERF_FOR (j, stride) {
          if (entries[other + j].precedes(own[i])) ahead += 1;
        }
      }
      place[i] = first + int(ahead);
    }
    KERF_ROLLED for (int width = run; Capacity > run && any_team<T>(width < count); width *= 2) {
      sync_team<T>();
      KERF_FOR (i, held) {
        if (holds(i)) entries[place[i]] = own[i];
      }
      sync_team<T>();
      // A binary search of the neighbouring run.
      int below[held] = {};
      KERF_ROLLED for (int step = width; step > 0 && holds(0); step /= 2) {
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

 private:
  /// A large team leaves the sorting to some of its warps, whose threads then each have enough to merge.
  static constexpr int least_sorted = Capacity >= 256 ? 8 : Capacity >= 32 ? Capacity / 32 : 1;
  static constexpr int sorted_by_each = held > least_sorted ? held : least_sorted;
  static constexpr int sorters = Capacity / sorted_by_each;

  KERF_INLINE void sort(Item (&own)[sorted_by_each], int k, typename Item::Label* winners) {
    const Shuffled<Item> sorted{entries};
    sort_team<T, sorters>(own, sorted);
    KERF_FOR (i, held) {
      if (thread() + i * team < k) winners[thread() + i * team] = sorted.at(thread(), i * team).label;
    }
    sync_team<T>();
  }
};

}  // namespace kerf
