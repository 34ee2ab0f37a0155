// What building ensures of each node: the types and shapes of its operands, and its bounds.
#pragma once
#include "dsl/ir/graph_data.hpp"
#include "dsl/ir/node_check.hpp"

namespace kerf::dsl {

/// Throws a GraphError. What holds only for some sizes is left in `conditions`.
void verify(const Node&, Conditions& conditions);

/// For the result of a pass. Throws an InternalError that names the pass and the node.
void verify(const GraphData&, std::string_view pass);

}  // namespace kerf::dsl
