// Lets collectives over parts of a row share a kernel with those over the whole row.
//
// A sum over each 32 of 256 elements, followed by a softmax over the 8 sums, never leaves its outer
// row, but the two have different rows of their own. So the finer one becomes a scan of the whole row
// that starts afresh at each subrow, and whoever wants its totals reads them through a row buffer.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef join_subrows(const dsl::GraphRef&, const Request&);

}  // namespace kerf::codegen
