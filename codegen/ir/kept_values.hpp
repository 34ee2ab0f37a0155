// Chooses the values that a thread computes once and keeps in registers.
//
// The compiler cannot be left to do that. It takes no two pieces of inline assembly for the same, and those
// are behind every 16-bit float and most functions.
#pragma once
#include "codegen/ir/expr.hpp"

namespace kerf::codegen {

using ExprSet = std::unordered_set<const Expr*>;

/// About how many it takes, apart from its operands.
std::int64_t instructions_of(const Expr*);

struct KeptValues {
  ExprSet values;
  /// The most of them that are kept from one step to a later one at the same time.
  std::int64_t most_live = 0;
};

/// The floats that several of these steps need, and that take at least `least_cost` instructions. Only those
/// count for which `varies` holds, and only such instructions.
KeptValues values_to_keep(const std::vector<Exprs>& steps, std::int64_t least_cost,
                          const std::function<bool(const Expr*)>& varies);

/// For bound expressions: the floats that would be computed again in each turn of an unrolled loop that they
/// do not depend on, and the results of searches that are used more than once.
ExprSet values_to_hoist(const Exprs& roots);

}  // namespace kerf::codegen
