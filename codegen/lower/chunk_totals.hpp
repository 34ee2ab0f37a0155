// Takes the totals of a few very long rows or columns in two steps: those of short chunks, and then theirs.
//
// That serves two cases. A chunk's sum of exponentials needs only the chunk's own maximum, so a softmax or
// logsumexp reads its input once for both. And where the number of channels is odd, several positions side
// by side make whole vectors.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// For a simplified graph. Gives null if nothing changes.
dsl::GraphRef chunk_totals(const dsl::GraphRef&, const Request&);

}  // namespace kerf::codegen
