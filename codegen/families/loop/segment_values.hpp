// Finds what all elements of a segment have in common, so that it is computed once for them.
#pragma once
#include "codegen/schedule/batches.hpp"

namespace kerf::codegen {

struct SegmentValue {
  const Expr* value;
  /// How many it has for each segment.
  Dim channels;
  /// The last batch whose totals it needs, or -1.
  int last_batch = -1;
};

/// The largest expressions that the group's elements need, and that vary with their segment but not within
/// it.
std::vector<SegmentValue> segment_values(const ExprPool&, const Group&, const std::vector<Batch>&);

}  // namespace kerf::codegen
