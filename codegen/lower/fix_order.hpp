// For `batch_invariant`: has each row's floats combined in an order that depends only on its length.
//
// Tiles are cut across rows, so a row's place would decide its order there. This pass leaves the tile family
// nothing that rounds: it cuts long rows into chunks that fit a block, and writes very short columns out.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// Throws a GraphError for a scan or reduction over segments whose order changes its bits.
void check_batch_invariance(const dsl::GraphData&);

/// The request with all that a profile or tuning could change left out.
Request for_any_batch(const Request&);

dsl::GraphRef fix_order(const dsl::GraphRef&);

}  // namespace kerf::codegen
