// One node as JSON. A port's name and a node's origin are left to the graph.
#pragma once
#include "dsl/file/size_json.hpp"
#include "dsl/ir/node.hpp"

namespace kerf::dsl {

Json::Object node_to_json(const Node&);
/// Operands are indices into `earlier`. The node is well formed, but not yet checked against them.
Node node_from_json(const Json&, const Nodes& earlier, const SizeReader&);

}  // namespace kerf::dsl
