// Leaves the later passes fewer cases: lengths and sorted ids become offsets, and the gathers that
// differ only in their gradients become plain ones.
#pragma once
#include "dsl/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef lower_segments(const dsl::GraphData&);

}  // namespace kerf::codegen
