// The normaliser: reduces any chain of views, splits and cats to the fewest pieces.
//
// Afterwards every view is one `Op::view` with an index map. A view of a view is composed, a view of
// a cat is a cat of views wherever its seams can be placed, cats on one axis are flat, and
// neighbours that one view can express are one. Empty tensors and collectives over at most one
// element are gone too.
#pragma once
#include "codegen/plan.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef simplify(const dsl::GraphData&, NormaliserCounts&);

}  // namespace kerf::codegen
