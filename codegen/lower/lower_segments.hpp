// Leaves the later passes fewer cases: lengths become offsets, ids with a count become offsets or plain
// ids, and the gathers that differ only in their gradients become plain ones.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef lower_segments(const dsl::GraphData&, const Request&);

}  // namespace kerf::codegen
