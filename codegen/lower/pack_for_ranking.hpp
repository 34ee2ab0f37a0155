// Sorts and selections take offsets, and their work should follow the segments and not the gaps between them.
#pragma once
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// Has each `top_k` over a `packed_info` rank a copy in which the segments lie end to end.
dsl::GraphRef pack_for_ranking(const dsl::GraphRef&);

}  // namespace kerf::codegen
