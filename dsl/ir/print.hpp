// Graphs as text, with a line for each primitive.
#pragma once
#include "dsl/ir/graph_data.hpp"

namespace kerf::dsl {

/// "f32 [n, 4]".
std::string type_text(DType, const Shape&);
/// "%7: f32 [n, 4] = slice(%3) axis 1, start 2, step 1".
std::string to_string(const Node&);
/// Its live nodes with their origins, and then its outputs.
std::string to_string(const GraphData&);

}  // namespace kerf::dsl
