// The best k of short segments are the first k of each, once all are sorted.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// Turns each `top_k` that takes k of each segment into a sort, unless selecting them costs less.
dsl::GraphRef sort_for_top_k(const dsl::GraphRef&, const Request&);

}  // namespace kerf::codegen
