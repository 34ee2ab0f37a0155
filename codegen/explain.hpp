// A plan in words.
#pragma once
#include "codegen/plan.hpp"
#include "codegen/request.hpp"

namespace kerf::codegen {

/// Figures are for the request's typical sizes.
std::string explain(const Plan&, const Request&, bool with_source);

}  // namespace kerf::codegen
