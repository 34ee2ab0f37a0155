// Finds the fewest views that say the same as a row of neighbouring views.
#pragma once
#include "codegen/ir/symbols.hpp"
#include "codegen/plan.hpp"
#include "dsl/ir/node.hpp"

namespace kerf::codegen {

/// One operand of a cat: `source` read at `map`, in terms of the axes of `shape`.
struct Strip {
  const dsl::Node* source;
  Shape shape;
  Indices map;
  /// The last view op that the user applied, which decides how a merge is counted.
  dsl::Op origin;
};

std::vector<Strip> merge_strips(std::vector<Strip>, int axis, NormaliserCounts&);

}  // namespace kerf::codegen
