// A sum of booleans is i64, but along an axis shorter than 2^31 it can run in half the registers.
#pragma once
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef narrow_counts(const dsl::GraphRef&);

}  // namespace kerf::codegen
