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
};

std::vector<Pass> make_passes(const ExprPool&, const Group&, const std::vector<Batch>&);

/// What the steps of a pass compute.
Exprs roots_of(const ExprPool&, const std::vector<Batch>&, const Pass&);

/// About how many one element takes in all passes, each of which computes its operands anew.
std::int64_t instructions_of_passes(const ExprPool&, const Group&);

}  // namespace kerf::codegen
