// The k best elements of each segment, whatever the lengths. A block takes a segment in rounds, and each
// round selects among the winners so far and as many new elements as its registers hold.
//
// The positions in use are cut into equal spans. An earlier launch selects within each span's piece of a
// segment that is longer than a span, so that such a segment's block sees only the winners of its pieces.
// That block first tries a shortlist of each piece, and goes back only to the pieces whose shortlists run
// out.
//
// Nothing here trusts the offsets: garbage gives garbage, but every loop ends and every access is in range.
#pragma once
#include "kerf/radix_select.cuh"
#include "kerf/ragged_rows.cuh"

namespace kerf {

/// `Capacity` is a power of two that no k exceeds. The lowest `Spare` bits of a key tell none apart.
template <class Value, class Key, class Label, class Offset, bool Largest, int Spare, int Threads, int Runs,
          int Capacity>
struct SegmentSelect {
  using T = Team<Threads, Threads, 1>;
  using Item = Entry<Key, Label>;
  static constexpr int elements = 4;
  using Own = Slots<T, Runs, elements>;
  static_assert(Own::positions >= 2 * Capacity);

  /// What a span leaves of the segment at its first position, or of another that reaches its last.
  struct Piece {
    Label count;
    Label shortlisted;
    Label winners[Capacity];
    Label shortlist[Capacity / 2];
  };
  /// The candidates of a segment that is cut. Its pieces from `low` up to `high` give all their winners, and
  /// the others a shortlist of `listed`.
  struct Listing {
    /// The first piece of the first span that it reaches into, and that span.
    const Piece* pieces;
    int first;
    int count;
    int listed;
    int low;
    int high;
    bool starts_late;

    KERF_INLINE int size() const { return count * listed + (high - low) * (Capacity - listed); }
    KERF_INLINE Label position(int i) const {
      const int of_whole = i - low * listed;
      const int past = of_whole - (high - low) * Capacity;
      const bool is_whole = of_whole >= 0 && past < 0;
      const int number =
          is_whole ? low + of_whole / Capacity : (past < 0 ? i : high * listed + past) >> highest_bit(listed);
      const int place = of_whole & ((is_whole ? Capacity : listed) - 1);
      const Piece& piece = pieces[number == 0 ? starts_late : 2 * number];
      const Label found = *(is_whole ? piece.winners + place : piece.shortlist + place);
      return place < *(is_whole ? &piece.count : &piece.shortlisted) ? found : Label(-1);
    }
  };
  struct Shared {
    Candidates<T, Item, Capacity> candidates;
    Label winners[Capacity];
    Stretch pieces[2];
    int shortlisted[2];
    Listing listing;
    Range<Label> crowded;
  };

  Rows<const Value> values;
  Column<Offset> offsets;
  i64 length;
  int k;
  /// For each row.
  u32 spans;

  /// There is a block for each span of each row, which has two pieces.
  KERF_INLINE void select_in_span(Piece* pieces, Shared& shared, u32 block) const {
    if (thread_index() < 64) find_piece(modulo(block, spans), thread_index() / 32, shared);
    sync_block();
    KERF_ROLLED for (int side = 0; side < 2; ++side) {
      const Label first = shared.pieces[side].start;
      const u32 row = quotient(block, spans);
      const int count = keep_best<Runs, elements>(
          row, shared.pieces[side].end - first, k,
          [=](auto take) { take([=](Label i) { return first + i; }); }, shared);
      Piece& piece = pieces[i64(block) * 2 + side];
      KERF_ROLLED for (int i = thread_index(); i < count; i += Threads) piece.winners[i] = shared.winners[i];
      const int wanted = shared.shortlisted[side];
      const int best = keep_best<1, (Capacity + Threads - 1) / Threads>(
          row, wanted < Capacity ? count : 0, wanted,
          [&](auto take) { take([&](Label i) { return shared.winners[i]; }); }, shared);
      if (thread_index() == 0) {
        piece.count = count;
        piece.shortlisted = best;
      }
      KERF_ROLLED for (int i = thread_index(); i < best; i += Threads) piece.shortlist[i] = shared.winners[i];
    }
  }

  /// There is a block for each segment of each row. It gives k positions, of which those left over are -1.
  /// Unless `Sorted`, they ascend.
  template <bool Sorted, class Result>
  KERF_INLINE void select_in_segment(const Piece* pieces, Rows<Result> results, Shared& shared,
                                     u32 block) const {
    const u32 row = quotient<u32>(block, offsets.size - 1);
    const i64 number = block - row * (offsets.size - 1);
    const int count = best_of(segment_at(number), row, pieces + i64(row) * spans * 2, shared);
    if constexpr (Sorted) {
      KERF_FOR (turn, (Capacity + Threads - 1) / Threads) {
        const int i = thread_index() + turn * Threads;
        if (i < count)
          shared.candidates.entries[i] = {shared.winners[i], key_of(values.at(row, shared.winners[i]))};
      }
      sync_block();
      shared.candidates.sort(count, count, shared.winners);
    }
    KERF_ROLLED for (int i = thread_index(); i < k; i += Threads) results.at(row, number * k + i) =
        i < count ? Result(shared.winners[i]) : Result(-1);
  }

 private:
  /// A segment of one round gains nothing from being cut.
  static constexpr i64 least_width = Own::positions;

  static KERF_INLINE Key key_of(Value value) {
    const Key key = Key(search_key(value));
    return Largest ? ~key : key;
  }

  KERF_INLINE i64 span_width(Stretch used) const {
    return maximum<i64>(u64(used.end - used.start + spans - 1) / spans, +least_width);
  }

  KERF_INLINE Stretch segment_at(i64 number) const {
    return between(offsets[number], offsets[number + 1], length);
  }

  KERF_INLINE int span_of(i64 place, Stretch used) const {
    return int(minimum<u64>(u64(maximum<i64>(place - used.start, 0)) / span_width(used), spans - 1));
  }

  /// How many each of so many pieces shortlists: so far above its share that few run out. It is a power of
  /// two. With `Capacity`, the winners serve.
  KERF_INLINE int shortlist_length(int pieces) const {
    const int length = 2 << highest_bit(u32(2 * k / maximum(pieces, 1) + 7));
    return length < k ? length : Capacity;
  }

  /// As `keep_best`, for a segment whose row has these pieces.
  KERF_INLINE int best_of(Stretch segment, u32 row, const Piece* pieces, Shared& shared) const {
    const Stretch used = used_by(offsets, length);
    const Label start = segment.start, size = segment.end - segment.start;
    const bool is_cut = spans > 0 && size > least_width && size > span_width(used);
    if (is_cut) {
      if (thread_index() == 0) shared.listing = shortlists_of(segment, used, pieces);
      sync_block();
    }
    KERF_ROLLED for (;;) {
      const int kept = keep_best<Runs, elements>(
          row, is_cut ? shared.listing.size() : size, k,
          [&](auto take) {
            if (is_cut) return take([listing = shared.listing](Label i) { return listing.position(i); });
            take([=](Label i) { return start + i; });
          },
          shared);
      if (!is_cut || shared.listing.high > 0 || !widen_listing(kept, shared)) return kept;
    }
  }

  KERF_INLINE Listing shortlists_of(Stretch segment, Stretch used, const Piece* pieces) const {
    const int first = span_of(segment.start, used);
    const int count = span_of(segment.end - 1, used) - first + 1;
    const int listed = shortlist_length(count);
    const bool starts_late = segment.start > used.start + first * span_width(used);
    return {pieces + first * 2, first, count, listed, 0, listed == Capacity ? count : 0, starts_late};
  }

  /// A shortlist can have run out only where as many winners lie within the width of a span. If there are
  /// such places, it lists all winners of the pieces from the first to the last, and says so.
  KERF_INLINE bool widen_listing(int kept, Shared& shared) const {
    const Stretch used = used_by(offsets, length);
    Listing& listing = shared.listing;
    if (thread_index() == 0) shared.crowded = {greatest<Label>(), 0};
    sync_block();
    bool found = false;
    KERF_ROLLED for (int i = thread_index(); i + listing.listed <= kept; i += Threads) {
      const Label start = shared.winners[i];
      if (shared.winners[i + listing.listed - 1] - start >= span_width(used)) continue;
      found = true;
      atomic_min(&shared.crowded.low, start);
      atomic_max(&shared.crowded.high, start);
    }
    if (sync_block_count(found) == 0) return false;
    const auto piece_at = [&](Label place) {
      return minimum(maximum(span_of(place, used) - listing.first, 0), listing.count - 1);
    };
    if (thread_index() == 0) {
      listing.low = piece_at(shared.crowded.low);
      listing.high = piece_at(shared.crowded.high) + 1;
    }
    sync_block();
    return true;
  }

  /// Each of two warps finds the piece at one end of a span. It is empty if that needs none.
  KERF_INLINE void find_piece(u32 span, int side, Shared& shared) const {
    const Stretch used = used_by(offsets, length);
    const i64 width = span_width(used);
    const i64 start = minimum(used.start + span * width, used.end);
    const i64 end = minimum(start + width, used.end);
    const i64 place = side == 0 ? start : end - 1;
    const Stretch segment =
        segment_at(first_passing(1, offsets.size - 1, [&](i64 i) { return offsets[i] > place; }) - 1);
    const bool is_needed = segment.end - segment.start > width && (side == 0 || segment.start > start);
    if (thread_index() % 32 != 0) return;
    shared.pieces[side] =
        between(maximum(segment.start, start), is_needed ? minimum(segment.end, end) : 0, length);
    shared.shortlisted[side] =
        is_needed ? shortlist_length(span_of(segment.end - 1, used) - span_of(segment.start, used) + 1)
                  : Capacity;
  }

  /// Items whose label is -1 become padding.
  template <int OwnRuns, int Elements>
  KERF_INLINE void load_keys(Item (&items)[OwnRuns][Elements], i64 row) const {
    Value loaded[OwnRuns][Elements] = {};
    const Value* const of_row = &values.at(row, 0);
    KERF_FOR (slot, OwnRuns * Elements) {
      const Label position = items[slot / Elements][slot % Elements].label;
      if (position >= 0) loaded[slot / Elements][slot % Elements] = of_row[position * values.stride];
    }
    KERF_FOR (slot, OwnRuns * Elements) {
      Item& item = items[slot / Elements][slot % Elements];
      item = pick(item.label >= 0, Item{item.label, key_of(loaded[slot / Elements][slot % Elements])},
                  Item::padding());
    }
  }

  /// Leaves the positions of the `wanted` best among `count` candidates in `shared.winners`, in the
  /// candidates' order, and gives their number. `offer` calls its argument with the function that gives each
  /// candidate's position, or -1 for none. So it can choose that function once, and all loads fly together.
  template <int OwnRuns, int Elements, class Offer>
  KERF_INLINE int keep_best(i64 row, Label count, int wanted, Offer offer, Shared& shared) const {
    using Held = Slots<T, OwnRuns, Elements>;
    int kept = 0;
    KERF_ROLLED for (Label done = 0; done < count;) {
      const int filled = kept + int(minimum<Label>(count - done, Held::positions - kept));
      Item items[OwnRuns][Elements];
      KERF_FOR (slot, OwnRuns * Elements) items[slot / Elements][slot % Elements] = Item::padding();
      if (Held::local(0) < filled) {
        offer([&](auto position_of) {
          KERF_FOR (slot, OwnRuns * Elements) {
            const int i = Held::local(slot / Elements) + slot % Elements;
            const Label offered = position_of(done + (maximum(minimum(i, filled - 1), kept) - kept));
            items[slot / Elements][slot % Elements].label = i >= filled ? -1
                                                            : i < kept  ? shared.winners[i]
                                                                        : +offered;
          }
        });
        load_keys(items, row);
      }
      done += filled - kept;
      kept = select_many</*Sorted*/ false, Spare>(items, wanted, length, shared.candidates, shared.winners);
    }
    return kept;
  }
};

}  // namespace kerf
