// A search of short rows becomes its few steps, each a gather. Those fuse as any gathers do, so keys that a
// kernel computes are searched on chip. Longer rows are laid end to end, and searched by a loop.
#pragma once
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef lower_searches(const dsl::GraphRef&);

}  // namespace kerf::codegen
