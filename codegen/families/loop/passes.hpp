// Deals a loop group's batches and stores to as few walks along the row as their order allows.
#pragma once
#include "codegen/schedule/batches.hpp"

namespace kerf::codegen {

struct Pass {
  bool reverse = false;
  /// Numbers of batches, in the order in which they run.
  std::vector<int> batches;
  /// Those for each element.
  std::vector<const GroupStore*> stores;
  /// The results of its scans that a later pass reads, from scratch memory.
  dsl::Nodes spilled;
  /// Those of its scans of which it wants only the total.
  std::vector<int> previews;
};

std::vector<Pass> make_passes(const ExprPool&, const Group&, const std::vector<Batch>&);

/// For pieces of a row that are walked side by side. A scan starts from the totals of the pieces before, so
/// an earlier pass must preview it.
std::vector<Pass> with_previews(const std::vector<Batch>&, const std::vector<Pass>&);

/// What the steps of a pass compute.
Exprs roots_of(const ExprPool&, const std::vector<Batch>&, const Pass&);

/// About how many one element takes in all passes, each of which computes its operands anew.
std::int64_t instructions_of_passes(const ExprPool&, const Group&);

}  // namespace kerf::codegen
