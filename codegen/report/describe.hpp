// What `explain` and a profiler say of a kernel, in the terms of the user's program.
#pragma once
#include "codegen/plan.hpp"
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// Fills in the bytes, ops and cure of the launch's kernel, and gives it a name of its own.
void describe_kernel(const Context&, const PlannedLaunch&, Kernel&);

/// Drops the ops that stand in for the user's where a graph does not know them, as one of an old file does
/// not.
void keep_users_calls(const dsl::GraphData& original, Plan&);

}  // namespace kerf::codegen
