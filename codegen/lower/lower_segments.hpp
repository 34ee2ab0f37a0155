// Leaves the later passes fewer cases: lengths become offsets, ids with a count become offsets or plain
// ids, and the gathers that differ only in their gradients become plain ones.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"
#include "kerf/value.hpp"

namespace kerf::codegen {

dsl::GraphRef lower_segments(const dsl::GraphData&, const Request&);

/// Which of `n` rows are in a segment. Offsets leave gaps only at the two ends, so no kernel has to find the
/// segments for this.
Value is_between_ends(const Value& offsets, const Dim& n);

}  // namespace kerf::codegen
