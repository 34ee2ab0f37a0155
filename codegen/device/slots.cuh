// Masks with one bit for each element that a thread holds of a tile.
#pragma once
#include "kerf/warp.cuh"

namespace kerf {

/// With `Adjoin` a thread's runs follow each other, instead of lying a warp's width apart.
template <class T, int Runs, int Elements, bool Adjoin = false>
struct Slots {
  static constexpr int threads = T::threads;
  static constexpr int positions = T::warps * T::lanes * Runs * Elements;
  static constexpr u64 all = ~0ULL >> (64 - Runs * Elements);

  /// The place in the tile of a run's first element.
  static KERF_INLINE int local(int run) {
    return (T::warp() * Runs * T::lanes + (Adjoin ? T::lane() * Runs + run : run * T::lanes + T::lane())) *
           Elements;
  }
  static KERF_INLINE bool has(u64 mask, int run, int element) {
    return mask >> (run * Elements + element) & 1;
  }

  template <class BitsOfRun>
  static KERF_INLINE u64 gather(BitsOfRun bits) {
    u64 mask = 0;
    KERF_FOR (r, Runs) mask |= u64(bits(r) & low_bits(Elements)) << r * Elements;
    return mask;
  }

  /// The slots whose place in the tile is in [low, high).
  static KERF_INLINE u64 within(i64 low, i64 high) {
    if (low <= 0 && high >= positions) return all;
    if (high <= 0 || low >= positions) return 0;
    const auto below = [](i64 bound, int run) {
      const int count = int(minimum<i64>(maximum<i64>(bound, 0), positions)) - local(run);
      return low_bits(minimum(maximum(count, 0), Elements));
    };
    u64 mask = 0;
    KERF_ROLLED for (int r = 0; r < Runs; ++r) mask |= u64(below(high, r) & ~below(low, r)) << r * Elements;
    return mask;
  }

  /// Each slot's bit of a bitmap over the tile, or with `Next` that of the place after it.
  template <bool Next = false>
  static KERF_INLINE u64 read(const u32* bitmap) {
    return gather([&](int r) {
      const u32 place = local(r);
      if constexpr (Next)
        return u32((u64(bitmap[place / 32 + 1]) << 32 | bitmap[place / 32]) >> (place % 32 + 1));
      return bitmap[place / 32] >> place % 32;
    });
  }

  /// The slots that `starts(previous key, key)` says begin a segment, or with `Next` end one.
  /// `beside` has the key before each run, or after it.
  template <bool Next, class Key, class Starts>
  static KERF_INLINE u64 compare(const Key (&keys)[Runs][Elements], const Key (&beside)[Runs],
                                 Starts starts) {
    return gather([&](int r) {
      u32 bits = 0;
      KERF_FOR (e, Elements) {
        const int other = Next ? e + 1 : e - 1;
        const Key neighbour =
            other < 0 || other == Elements ? beside[r] : keys[r][(other + Elements) % Elements];
        bits |= u32(Next ? starts(keys[r][e], neighbour) : starts(neighbour, keys[r][e])) << e;
      }
      return bits;
    });
  }

  /// Sets the slots outside `mask` to zero.
  template <class State>
  static KERF_INLINE void keep(State (&items)[Runs][Elements], u64 mask) {
    if (mask == all) return;
    KERF_FOR (slot, Runs * Elements) {
      if (!(mask >> slot & 1)) items[slot / Elements][slot % Elements] = State{};
    }
  }
};

}  // namespace kerf
