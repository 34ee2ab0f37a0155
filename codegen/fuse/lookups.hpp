// A ragged copy finds each row's place from a few numbers for its segment. Some of that is worth doing once,
// in memory, rather than wherever it is used.
#pragma once
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// For a gather: a table by segment that is itself looked up, or the places of rows that are many vectors
/// wide. Else null.
const dsl::Node* lookup_to_store(const dsl::Node&);

/// Has such places take 32 bits, where those can number all rows.
dsl::GraphRef narrow_lookups(const dsl::GraphRef&);

}  // namespace kerf::codegen
