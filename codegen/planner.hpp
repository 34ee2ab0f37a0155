// Graph and profile in, plan and source out. It touches no file, no GPU and no compiler.
#pragma once
#include "codegen/plan.hpp"
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

Plan make_plan(const dsl::GraphData&, const Request&);

}  // namespace kerf::codegen
