// Turns each scatter into work whose result does not depend on timing.
//
// A few entries become comparisons with each place. Entries that cannot meet become plain stores, and
// integers that can become atomics. All else is sorted by index, so that what meets at one place is a
// segment.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// The result has `overwrite` nodes, and no `scatter`.
dsl::GraphRef lower_scatters(const dsl::GraphRef&, const Request&);

}  // namespace kerf::codegen
