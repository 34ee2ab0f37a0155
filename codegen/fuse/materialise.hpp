// Chooses the nodes that go to memory however they are fused. All others are computed where used.
//
// These are the values whose inlined form would grow too large or be computed too often, views that a
// collective would read out of order, the results of scatters, searches
// and sorts, the descriptors that kernels search, the keys of sorts, and cats too wide to choose from at run
// time.
#pragma once
#include <unordered_set>

#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

using NodeSet = std::unordered_set<const dsl::Node*>;

NodeSet choose_materialised(const dsl::GraphData&, const Request&);

/// The dtype in which a value waits between kernels. A 16-bit float stays one only if that holds it
/// exactly, so that where a kernel ends does not change a result.
DType stored_type(const dsl::Node&);

}  // namespace kerf::codegen
