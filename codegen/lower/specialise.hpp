// Tells the graph what the profile knows, before anything is simplified.
//
// Fixed sizes become constants, the others carry their range, and sizes that must be equal become
// one. The runtime checks the conditions of the original graph, so none is lost here.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef specialise(const dsl::GraphData&, const Request&);

}  // namespace kerf::codegen
