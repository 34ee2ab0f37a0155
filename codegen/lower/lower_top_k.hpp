// Turns each top-k into what kernels can do. Values become integer keys of which the least is best, and:
//
// - One or two winners are a reduction.
// - A row that one block can hold is a `least`, which joins the row family.
// - In a longer row, the k best elements lie within the k chunks whose own best are best. One pass, spread
//   over the whole GPU, reduces each chunk; a top-k picks the chunks; a `least` reads those again.
// - Any larger k is the start of a sort through memory.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

dsl::GraphRef lower_top_k(const dsl::GraphRef&, const Request&);

}  // namespace kerf::codegen
