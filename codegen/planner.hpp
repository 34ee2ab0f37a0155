// Graph and profile in, plan and source out. It touches no file, no GPU and no compiler.
#pragma once
#include "codegen/pass_log.hpp"
#include "codegen/plan.hpp"
#include "codegen/request.hpp"

namespace kerf::codegen {

/// With a log, the result of each step is also verified.
Plan make_plan(const dsl::GraphData&, const Request&, PassLog* = nullptr);

}  // namespace kerf::codegen
