// Finds the reads whose values a `where` throws away for some elements, so that kernels can skip them there.
#pragma once
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

/// A value matters only where `condition` has the value `passes`.
struct Mask {
  const Expr* condition;
  bool passes = true;
  bool operator==(const Mask&) const = default;
};
using MasksOfExprs = std::unordered_map<const Expr*, std::vector<Mask>>;

/// Whether `x` loads from memory whether an element is in a segment.
bool reads_inside(const Expr& x);

/// The masks that are such loads, or compare an index with a limit: a row's length, say, or another index.
/// Without `from_data`, only those that need no load. The roots must hold every use of the values.
MasksOfExprs find_limits(const Exprs& roots, bool from_data);

/// Whether `x` tests that a position of a ragged group is not before its first offset, or is before its last.
bool tests_first_offset(const Group&, const Expr& x);
bool tests_last_offset(const Group&, const Expr& x);

/// The reads that these values of a ragged group need even past the last segment, or in a gap of a
/// `packed_info`.
Exprs reads_in_gaps(const Group&, const Exprs& roots);

}  // namespace kerf::codegen
