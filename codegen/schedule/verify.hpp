// What fusion and scheduling must have ensured of the launches.
#pragma once
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// Throws an InternalError if a job reads workspace before it is written, or if
/// a group reads a result before the stage that makes it.
void verify(const Context&, const std::vector<PlannedLaunch>&);

}  // namespace kerf::codegen
