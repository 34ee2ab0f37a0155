// Turns the user's profiles into requests for the planner.
#pragma once
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"
#include "kerf/profiles.hpp"

namespace kerf::runtime {

/// One for each profile, and one with no bounds if there is none. Throws an ArgumentError for a bad profile.
std::vector<codegen::Request> make_requests(const dsl::GraphData&, const Options&, int arch = 0);

/// Throws an ArgumentError unless the three shapes are of one rank, with 0 <= min <= opt <= max.
void check_order(const ShapeRange&);

/// "1..4096", or "0 or more".
std::string range_text(const codegen::SizeBounds&);

}  // namespace kerf::runtime
