// A plan in words.
#pragma once
#include "codegen/plan.hpp"
#include "codegen/request.hpp"

namespace kerf::codegen {

/// Figures are for the request's typical sizes, and are formulas of those that it does not give.
std::string explain(const Plan&, const Request&, bool with_source);

/// The user's ops in a kernel, each once, or else what its groups do.
std::string ops_of(const Kernel&);

}  // namespace kerf::codegen
