// Finds the collectives whose operands lie in memory in another order than their axes, as after a permute.
// Neighbouring lanes would read those far apart.
#pragma once
#include <unordered_set>

#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// Has them take their axes in the order of memory, unless an output needs the other order anyway. For a
/// simplified graph. Gives null if nothing changes.
dsl::GraphRef follow_memory(const dsl::GraphRef&, const Request&);

/// The views that are better transposed by a kernel of their own than read in place by a collective.
std::unordered_set<const dsl::Node*> views_to_transpose(const dsl::GraphData&, const Request&);

}  // namespace kerf::codegen
