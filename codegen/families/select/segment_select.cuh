// The k best elements of each segment, whatever the lengths. A block takes a segment in rounds, and each
// round selects among the winners so far and as many new elements as its registers hold.
//
// The positions in use are cut into equal spans. An earlier launch selects within each span's piece of a
// segment that is longer than a span, so that such a segment's block sees only the winners of its pieces.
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

  struct Shared {
    Candidates<T, Item, Capacity> candidates;
    Label winners[Capacity];
    Stretch pieces[2];
  };
  /// What a span leaves of the segment at its first position, or of another that reaches its last.
  struct Piece {
    Label count;
    Label winners[Capacity];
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
      const int count = keep_best(
          quotient(block, spans), shared.pieces[side].end - first, [=](Label i) { return first + i; },
          shared);
      Piece& piece = pieces[i64(block) * 2 + side];
      if (thread_index() == 0) piece.count = count;
      KERF_ROLLED for (int i = thread_index(); i < count; i += Threads) piece.winners[i] = shared.winners[i];
    }
  }

  /// There is a block for each segment of each row. It gives k positions, of which those left over are -1.
  /// Unless `Sorted`, they ascend.
  template <bool Sorted, class Result>
  KERF_INLINE void select_in_segment(const Piece* pieces, Rows<Result> results, Shared& shared,
                                     u32 block) const {
    const u32 row = quotient<u32>(block, offsets.size - 1);
    const i64 number = block - row * (offsets.size - 1);
    const Stretch segment = segment_at(number);
    const Stretch used = used_by(offsets, length);
    i64 candidates = segment.end - segment.start;
    // Null, or the first piece of the first span that the segment reaches into.
    const Piece* own = nullptr;
    bool starts_late = false;
    if (spans > 0 && candidates > least_width && candidates > span_width(used)) {
      const i64 width = span_width(used);
      const auto span_of = [&](i64 place) {
        return minimum<i64>(maximum<i64>(place - used.start, 0) / width, spans - 1);
      };
      const i64 first = span_of(segment.start);
      own = pieces + (i64(row) * spans + first) * 2;
      starts_late = segment.start > used.start + first * width;
      candidates = (span_of(segment.end - 1) - first + 1) * Capacity;
    }
    const int count = keep_best(
        row, candidates,
        [&](Label i) {
          if (!own) return Label(segment.start) + i;
          const Piece& piece = own[i < Capacity ? starts_late : u32(i) / Capacity * 2];
          return Label(u32(i) % Capacity) < piece.count ? piece.winners[u32(i) % Capacity] : Label(-1);
        },
        shared);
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
  /// A segment of up to two rounds gains nothing from being cut.
  static constexpr i64 least_width = 2 * Own::positions;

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
    if (thread_index() % 32 == 0)
      shared.pieces[side] =
          between(maximum(segment.start, start), is_needed ? minimum(segment.end, end) : 0, length);
  }

  /// Leaves the positions of the best among `count` candidates in `shared.winners`, in the candidates' order,
  /// and gives their number. A candidate may be -1, for none.
  template <class PositionOf>
  KERF_INLINE int keep_best(i64 row, Label count, PositionOf position_of, Shared& shared) const {
    int kept = 0;
    KERF_ROLLED for (Label done = 0; done < count;) {
      const int filled = kept + int(minimum<Label>(count - done, Own::positions - kept));
      Item items[Runs][elements];
      KERF_FOR (slot, Runs * elements) {
        const int i = Own::local(slot / elements) + slot % elements;
        Label& position = items[slot / elements][slot % elements].label;
        position = i >= filled ? -1 : i < kept ? shared.winners[i] : position_of(done + (i - kept));
      }
      Value loaded[Runs][elements] = {};
      const Value* const of_row = &values.at(row, 0);
      KERF_FOR (slot, Runs * elements) {
        const Label position = items[slot / elements][slot % elements].label;
        if (position >= 0) loaded[slot / elements][slot % elements] = of_row[position * values.stride];
      }
      KERF_FOR (slot, Runs * elements) {
        Item& item = items[slot / elements][slot % elements];
        item = pick(item.label >= 0, Item{item.label, key_of(loaded[slot / elements][slot % elements])},
                    Item::padding());
      }
      done += filled - kept;
      kept = select_many</*Sorted*/ false, Spare>(items, k, length, shared.candidates, shared.winners);
    }
    return kept;
  }
};

}  // namespace kerf
