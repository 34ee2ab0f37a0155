// Finds each cutoff digit by digit, from histograms of the weights.
//
// The weights become integers, whose sums do not depend on their order. Each round keeps the elements that
// agree with the digits found so far, and takes the bin in which their running weight reaches the target.
// Short rows are sorted instead.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

/// The result has scatters and sorts, and no `cutoff`.
dsl::GraphRef lower_cutoffs(const dsl::GraphRef&, const Request&);

}  // namespace kerf::codegen
