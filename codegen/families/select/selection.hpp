// The shared memory of a `least`, and its share of a team's work.
#pragma once
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

/// The type of the integer keys that stand for values of this type.
inline DType key_type_for(DType values) { return size_of(values) == 8 ? i64 : i32; }
/// The type for the positions of a row whose results have this index type.
DType label_type_for(const Dim& length, DType index_type);

/// Whether one block has room to select this many winners.
bool fits_selection(std::int64_t winners, DType key, DType label);

struct Selection {
  explicit Selection(const dsl::Node& least);

  /// The most that k can be.
  std::int64_t winners;
  /// Whether so many are selected, from a row so much longer, that finding them exactly costs less than
  /// sorting more.
  bool is_many;
  /// How many candidates can wait to be sorted. It affects speed alone.
  std::int64_t capacity;
  /// How many it would like in its team.
  std::int64_t threads;
  std::int64_t candidate_bytes;
  std::int64_t winner_bytes;
};

/// The most winners of any `least` in the group, or 0 if it has none.
std::int64_t most_winners(const Group&);
std::int64_t selection_threads(const Group&);
/// What the selections of one row need. They take turns with one buffer of candidates.
std::int64_t selection_bytes(const Group&);

}  // namespace kerf::codegen
