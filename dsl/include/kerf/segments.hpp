// Ragged runs of elements, and the axis argument of scans and reductions.
#pragma once
#include <concepts>
#include <optional>

#include "kerf/value.hpp"

namespace KERF_API kerf {
namespace dsl {
enum class SegmentForm : std::uint8_t;
}

/// Ragged runs along axis 0. Further axes are channels. Descriptors are i32 or i64.
class Segments {
 public:
  /// [count + 1], ascending.
  static Segments from_offsets(const Value& offsets, Where = Where::here());
  /// [count].
  static Segments from_lengths(const Value& lengths, Where = Where::here());
  /// [count, 2]: each row is a start and a length. Rows may leave gaps and come in any order.
  static Segments from_packed_info(const Value& starts_and_counts, Where = Where::here());
  /// [n]: a run of equal ids is a segment.
  static Segments from_indices(const Value& ids, Where = Where::here());
  /// [n], ascending. The count also allows per-segment results.
  static Segments from_indices(const Value& sorted_ids, const Dim& count, Where = Where::here());
  /// [n], boolean.
  static Segments from_flags(const Value& starts_here, Where = Where::here());

  /// How many segments there are, for the forms that say.
  std::optional<Dim> count() const { return count_; }

  /// Per segment, as i64.
  Value starts(Where = Where::here()) const;
  Value lengths(Where = Where::here()) const;
  /// [count + 1], as i64. The segments of a packed_info have none.
  Value offsets(Where = Where::here()) const;
  /// Per element, as i64: the number of its segment and its distance from that one's start, or -1.
  Value ids(const Dim& n, Where = Where::here()) const;
  Value positions(const Dim& n, Where = Where::here()) const;
  /// Gives each of n elements its segment's row of `per_segment`: the adjoint of the segmented sum.
  Value expand(const Value& per_segment, const Dim& n, Where = Where::here()) const;
  /// `x`, with `fill` in the rows that are in no segment.
  Value mask(const Value& x, const Value& fill = 0, Where = Where::here()) const;

 private:
  friend dsl::ValueAccess;
  Segments(dsl::SegmentForm, Value descriptor, std::optional<Dim> count);

  dsl::SegmentForm form_;
  Value descriptor_;
  std::optional<Dim> count_;
};

/// What a scan or reduction runs along: a dense axis, or segments of axis 0.
struct Axis {
  template <std::integral I>
    requires(!std::same_as<I, bool>)
  Axis(I axis) : index(std::in_range<int>(+axis) ? static_cast<int>(axis) : INT32_MAX) {}
  Axis(Segments ragged) : segments(std::move(ragged)) {}

  int index = 0;
  std::optional<Segments> segments;
};

}  // namespace KERF_API kerf
