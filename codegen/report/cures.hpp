// What a user can change so that a kernel need not be separate from the one before.
#pragma once
#include "codegen/plan.hpp"
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// Empty if nothing is known to help.
std::string cure_for(const Context&, const PlannedLaunch&, const Kernel&);

}  // namespace kerf::codegen
