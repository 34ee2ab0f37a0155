// Writes out a reduction over a few trailing channels, such as a colour's three, as pointwise ops. As a
// reduction it would run along another axis than the scans beside it, and so need a kernel of its own.
#pragma once
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef unroll_reductions(const dsl::GraphRef&);

}  // namespace kerf::codegen
