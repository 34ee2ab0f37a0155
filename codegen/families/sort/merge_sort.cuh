// Sorts every segment of a row, whatever their lengths. One launch sorts tiles, each by segment and then by
// key. That finishes all segments but those that a tile's edge cuts. Each further launch merges twice as many
// pieces of those.
//
// Nothing here trusts the offsets: garbage gives garbage, but every loop ends and every access is in range.
#pragma once
#include "kerf/ragged_rows.cuh"
#include "kerf/team_sort.cuh"

namespace kerf {

/// Finds the value that has this key, and says whether it is the only one. That spares gathering it.
template <class Value, class Key>
KERF_INLINE bool value_of_key(Value& /*value*/, Key /*key*/) {
  return false;
}
template <class Integer>
KERF_INLINE bool value_of_key(Integer& value, Integer key) {
  value = key;
  return true;
}
KERF_INLINE bool value_of_key(float& value, i32 key) {
  value = from_bits<float>(key ^ (key >> 31 & greatest<i32>()));
  return key != 0 && key != greatest<i32>();  // Both zeros have one key, and so have all NaNs.
}

/// Tiles start `Stride` apart, but up to `Held * 256 - Stride` earlier if a segment does. `Result` is the
/// type of the values if it `MovesValues`, and else of their positions.
template <class Value, class Key, class Label, class Result, bool MovesValues, bool Largest, int Held,
          int Stride>
struct MergeSort {
  static constexpr int threads = 256;
  static constexpr int tile = threads * Held;
  static constexpr int overhang = tile - Stride;
  /// The tiles for which a merging block searches at once, with two warps for each.
  static constexpr int batch = threads / 64;
  using Item = Entry<Key, Label>;
  /// Within a tile: where an element's segment starts, its key, and its place, as one number.
  using Tagged = Entry<Key, Key>;

  /// The segments that a tile's two edges cut. Where there is none, the span is empty and lies at the edge.
  struct Cut {
    Stretch head;
    Stretch tail;
  };
  struct Shared {
    union {
      Tagged tagged[tile];
      Item items[tile];
    };
    i64 found[2];
    /// For each tile of a batch, each segment that it cuts, and both ends of its piece.
    i64 splits[batch][2][2];
    Stretch edges[2];
  };

  Rows<const Value> values;
  Rows<Result> results;
  i64 length;
  /// For each row.
  i64 tiles;

  template <class Offset>
  KERF_INLINE void sort_tile(Column<Offset> offsets, Cut* cuts, Item* pieces, Shared& shared,
                             u32 block) const {
    const i64 row = quotient<u32>(block, tiles);
    const i64 base = (block - row * tiles) * Stride;
    const Stretch used = used_by(offsets, length);
    if (base < used.start || base + Stride > used.end) fill_gaps(row, base, used);
    if (base >= used.end || base + Stride <= used.start) {
      if (thread_index() == 0) cuts[block] = {};
      return;
    }
    if (thread_index() < 64) find_edge(offsets, base + thread_index() / 32 * Stride, used, shared);
    sync_block();
    const Cut cut{shared.edges[0], shared.edges[1]};
    if (thread_index() == 0) cuts[block] = cut;
    const i64 start = cut.head.start < cut.head.end ? base : cut.head.start;
    const int count = int((cut.tail.start < cut.tail.end ? base + Stride : cut.tail.start) - start);

    const Shuffled<Tagged> tagged{shared.tagged};
    Tagged own[Held];
    load_tile(own, row, start, count, tagged);
    add_segments(own, offsets, shared.found[0], shared.found[1], start, count);
    sync_block();
    sort_team<Team<threads, threads, 1>, threads>(own, tagged, count);

    const int head_end = int(minimum<i64>(cut.head.end - start, tile));
    const int tail_start = int(maximum<i64>(cut.tail.start - start, 0));
    Item items[Held];
    KERF_FOR (e, Held) items[e] = untagged(tagged.at(thread_index(), e * threads), start);
    finish(items, row, start, head_end, tail_start);
    if (head_end == 0 && tail_start >= count) return;
    Item* const own_pieces = pieces + row * length + start + thread_index();
    KERF_FOR (e, Held) {
      const int i = thread_index() + e * threads;
      if (i < count && (i < head_end || i >= tail_start)) own_pieces[e * threads] = items[e];
    }
  }

  /// Merges pairs of runs of `width` pieces. A block makes whole pieces of the result.
  KERF_INLINE void merge_pieces(const Cut* cuts, const Item* from, Item* to, i64 width, i64 rows, u32 blocks,
                                Shared& shared, u32 block) const {
    // Each launch starts where the one before ended, which the cache still holds.
    const bool falls = lowest_bit(u64(width)) % 2 == 0;
    const auto tile_at = [&](i64 turn) { return u32(falls ? rows * tiles - 1 - turn : turn); };
    const auto has_work = [&](i64 turn) {
      if (turn >= rows * tiles) return false;
      const Cut cut = cuts[tile_at(turn)];
      return maximum(cut.head.end - cut.head.start, cut.tail.end - cut.tail.start) > (width - 1) * Stride;
    };
    // Each thread looks at one of the block's tiles, so that a launch with nothing to do waits only once.
    if (rows * tiles <= i64(blocks) * threads &&
        sync_block_count(has_work(block + i64(blocks) * thread_index())) == 0)
      return;
    const auto for_pieces = [&](i64 turn, auto visit) {
      if (!has_work(turn)) return;
      const Cut cut = cuts[tile_at(turn)];
      const i64 row = quotient<u32>(tile_at(turn), tiles);
      const i64 number = tile_at(turn) - row * tiles;
      KERF_ROLLED for (int side = 0; side < 2; ++side) {
        const Stretch segment = pick(side == 0, cut.head, cut.tail);
        // A segment that both edges cut has one piece here.
        const i64 origin = u64(segment.start + overhang) / Stride;
        if (segment.start >= segment.end || (side == 0 ? number <= origin : number != origin)) continue;
        if (start_of(segment, origin, width) < segment.end)
          visit(row, side, merge_for(segment, origin, number - origin, width));
      }
    };
    const int warp = thread_index() / 32;
    KERF_ROLLED for (i64 first = block; first < rows * tiles; first += batch * i64(blocks)) {
      for_pieces(first + warp / 2 * i64(blocks), [&](i64 row, int side, const Merge& merge) {
        const i64 split =
            find_split(merge, warp % 2 == 0 ? +merge.made.start : +merge.made.end, from + row * length);
        if (thread_index() % 32 == 0) shared.splits[warp / 2][side][warp % 2] = split;
      });
      sync_block();
      KERF_ROLLED for (int i = 0; i < batch; ++i) {
        for_pieces(first + i * i64(blocks), [&](i64 row, int side, const Merge& merge) {
          merge_piece(row, merge, shared.splits[i][side], from + row * length, to + row * length, shared);
        });
      }
    }
  }

 private:
  static constexpr int place_bits = sizeof(Key) == 4 ? 12 : 11;
  static_assert(tile <= 1 << place_bits);

  static KERF_INLINE Tagged with_place(Key key, int place) {
    const u64 bits = Unsigned<Key>(key ^ lowest<Key>());
    if constexpr (sizeof(Key) == 4) return from_bits<Tagged>(bits << place_bits | place);
    return {Key((bits & 0xfff) << place_bits | place), Key(bits >> 12)};
  }
  static KERF_INLINE void add_segment(Tagged& item, int start) {
    item.key |= Key(start) << (sizeof(Key) == 4 ? place_bits : 52);
  }
  static KERF_INLINE Item untagged(Tagged item, i64 start) {
    const u64 low = Unsigned<Key>(item.label);
    const u64 bits = low >> place_bits | u64(item.key) << (sizeof(Key) == 4 ? 32 - place_bits : 12);
    return {Label(start + low % (1 << place_bits)), Key(bits) ^ lowest<Key>()};
  }

  /// Writes the results from `start + low` up to `start + high`, whose items the threads hold in turn.
  KERF_INLINE void finish(const Item (&items)[Held], i64 row, i64 start, int low, int high) const {
    const auto is_own = [=](int e) {
      return u32(thread_index() + e * threads - low) < u32(maximum(high - low, 0));
    };
    Result made[Held] = {};
    KERF_FOR (e, Held) {
      if constexpr (MovesValues) {
        const bool is_known = value_of_key(made[e], Largest ? ~items[e].key : items[e].key);
        if (!is_known && is_own(e) && u64(items[e].label) < u64(length))
          made[e] = values.at(row, items[e].label);
      } else {
        made[e] = items[e].label;
      }
    }
    Result* const own = &results.at(row, start + thread_index());
    KERF_FOR (e, Held) {
      if (is_own(e)) own[e * threads * results.stride] = made[e];
    }
  }

  KERF_INLINE void fill_gaps(i64 row, i64 base, Stretch used) const {
    Result nothing{};
    if constexpr (!MovesValues) nothing = -1;
    KERF_ROLLED for (i64 i = base + thread_index(); i < minimum(base + Stride, length); i += threads) {
      if (i < used.start || i >= used.end) results.at(row, i) = nothing;
    }
  }

  /// Each of two warps finds the segment at one edge.
  template <class Offset>
  KERF_INLINE void find_edge(Column<Offset> offsets, i64 edge, Stretch used, Shared& shared) const {
    const i64 next = first_passing(1, offsets.size - 1, [&](i64 i) { return offsets[i] > edge; });
    if (thread_index() % 32 != 0) return;
    const i64 start = edge >= used.end ? used.end : maximum(minimum(offsets[next - 1], edge), used.start);
    const bool is_cut = edge < used.end && start < edge - overhang;
    shared.found[thread_index() / 32] = next;
    shared.edges[thread_index() / 32] = {
        start, is_cut ? minimum(maximum(offsets[next], edge + 1), used.end) : start};
  }

  /// Gives each thread a run of neighbours, by way of shared memory so that the loads fill lines.
  KERF_INLINE void load_tile(Tagged (&own)[Held], i64 row, i64 start, int count,
                             Shuffled<Tagged> tagged) const {
    Value loaded[Held] = {};
    KERF_FOR (e, Held) {
      if (thread_index() + e * threads < count)
        loaded[e] = values.at(row, start + thread_index() + e * threads);
    }
    KERF_FOR (e, Held) {
      const int i = thread_index() + e * threads;
      const Key key = Key(search_key(loaded[e]));
      tagged.at(thread_index(), e * threads) =
          pick(i < count, with_place(Largest ? ~key : key, i), Tagged::padding());
    }
    sync_block();
    KERF_FOR (e, Held) own[e] = tagged.at(thread_index() * Held, e);
  }

  /// The offsets that end the tile's segments are those from `low` to `high`.
  template <class Offset>
  static KERF_INLINE void add_segments(Tagged (&own)[Held], Column<Offset> offsets, i64 low, i64 high,
                                       i64 start, int count) {
    const int first = thread_index() * Held;
    if (first >= count) return;
    const auto place = [&](i64 entry) {
      return int(minimum<i64>(maximum(offsets[entry], start) - start, tile));
    };
    i64 next = first_not_below(offsets, start + first + 1, low, high);
    int segment = minimum(place(next - 1), first);
    u32 starts = 0;
    KERF_ROLLED for (int last = first; next < high; ++next) {
      const int end = place(next);
      if (end >= first + Held) break;
      if (end <= last) {  // Empty segments may come by the million.
        next = first_not_below(offsets, start + last + 1, next + 1, high) - 1;
      } else {
        starts |= 1U << (end - first);
        last = end;
      }
    }
    KERF_FOR (e, Held) {
      if (starts >> e & 1) segment = first + e;
      add_segment(own[e], segment);
    }
  }

  /// Two runs, and a piece of what they merge into.
  struct Merge {
    Stretch one;
    Stretch other;
    Stretch made;
    bool is_last;
  };

  /// Where a piece starts, of a segment whose first piece ends where tile `origin` does.
  static KERF_INLINE i64 start_of(Stretch segment, i64 origin, i64 piece) {
    return piece == 0 ? segment.start : minimum((origin + piece) * Stride, segment.end);
  }

  static KERF_INLINE Merge merge_for(Stretch segment, i64 origin, i64 piece, i64 width) {
    const auto start = [&](i64 number) { return start_of(segment, origin, number); };
    const i64 pair = piece & -(2 * width);
    return {{start(pair), start(pair + width)},
            {start(pair + width), start(pair + 2 * width)},
            {start(piece), start(piece + 1)},
            start(2 * width) == segment.end};
  }

  /// The end of what the first run gives to the merge before `place`. A warp calls it together.
  static KERF_INLINE i64 find_split(const Merge& merge, i64 place, const Item* from) {
    const Stretch one = merge.one, other = merge.other;
    return first_passing(maximum(one.start, place - (other.end - other.start)), minimum(place, one.end),
                         [&](i64 i) { return from[other.start + place - 1 - i].precedes(from[i]); });
  }

  KERF_INLINE void merge_piece(i64 row, const Merge& merge, const i64 (&splits)[2], const Item* from,
                               Item* to, Shared& shared) const {
    const Stretch other = merge.other, made = merge.made;
    const int count = int(made.end - made.start);
    const i64 falls = other.start + made.start - splits[0];
    const int rising = int(minimum<i64>(maximum<i64>(splits[1] - splits[0], 0), count));
    const int falling = int(maximum<i64>(minimum<i64>(count - rising, other.end - falls), 0));
    const int padded = (count + Held - 1) & -Held;

    const Shuffled<Item> items{shared.items};
    // In the labels' type, since 64-bit addresses for each element would take a fifth of the instructions.
    const Unsigned<Label> first_rising = splits[0], last_falling = falls + padded - 1;
    Item own[Held];
    KERF_FOR (e, Held) {
      const int i = thread_index() + e * threads;
      own[e] = Item::padding();
      if ((i < rising) | (u32(padded - 1 - i) < u32(falling)))
        own[e] = from[i < rising ? first_rising + i : last_falling - i];
    }
    KERF_FOR (e, Held) items.at(thread_index(), e * threads) = own[e];
    sync_block();
    const int first = thread_index() * Held;
    if (first < count) take_merged(own, items, 0, padded - falling, falling, first);
    sync_block();
    KERF_FOR (e, Held) items.at(first, e) = own[e];
    sync_block();
    KERF_FOR (e, Held) own[e] = items.at(thread_index(), e * threads);
    if (merge.is_last) {
      finish(own, row, made.start, 0, count);
    } else {
      KERF_FOR (e, Held) {
        if (thread_index() + e * threads < count) (to + made.start + thread_index())[e * threads] = own[e];
      }
    }
    sync_block();
  }
};

}  // namespace kerf
