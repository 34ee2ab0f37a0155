// Turns the totals of many whole tensors, as in the norm of all gradients, into one reduction over segments.
// Apart, each would get code of its own, and only a few fit a launch. Here one map first folds every tensor
// to a sixteenth, and its pieces share their code.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef join_totals(const dsl::GraphRef&, const Request&);

}  // namespace kerf::codegen
