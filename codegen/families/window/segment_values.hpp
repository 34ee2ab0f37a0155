// Finds what all elements of a segment have in common, so that one thread can compute it for them.
#pragma once
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

struct SegmentValue {
  const Expr* value;
  /// How many it has for each segment.
  int channels;
};

/// The largest expressions that the group's elements need, and that vary with their segment but not within
/// it.
std::vector<SegmentValue> segment_values(const ExprPool&, const Group&);

}  // namespace kerf::codegen
