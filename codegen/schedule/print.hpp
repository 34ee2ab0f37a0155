// Groups, pieces and launches as text, with a line for each expression.
#pragma once
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

std::string to_string(const Context&, const Fusion&);
/// With what the cost model expects of each.
std::string to_string(const Context&, const std::vector<PlannedLaunch>&);

}  // namespace kerf::codegen
