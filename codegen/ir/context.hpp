// What scheduling and emitting share while one plan is made.
#pragma once
#include "codegen/ir/expr.hpp"
#include "codegen/ir/memory.hpp"
#include "codegen/request.hpp"

namespace kerf::codegen {

struct Context {
  const dsl::GraphData& graph;
  const Request& request;
  ExprPool& pool;
  Memory& memory;
};

}  // namespace kerf::codegen
