// Tells the graph what the profile knows, before anything is simplified.
//
// Fixed sizes become constants, the others carry their range, and sizes that must be equal become
// one. The runtime checks the conditions of the original graph, so none is lost here.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// An `assume` node whose condition no sizes of the request meet, or null. `specialise` needs there to be
/// none.
const dsl::Node* find_unmet_condition(const dsl::GraphData&, const Request&);

dsl::GraphRef specialise(const dsl::GraphData&, const Request&);

}  // namespace kerf::codegen
