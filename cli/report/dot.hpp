// Plans as a Graphviz drawing: kernels are boxes, and the tensors between them ellipses.
#pragma once
#include <string>
#include <vector>

#include "codegen/plan.hpp"

namespace kerf::cli {

/// Several plans, as of several profiles, lie side by side.
std::string to_dot(const std::vector<codegen::Plan>&);

}  // namespace kerf::cli
