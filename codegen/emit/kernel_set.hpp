// Turns a draft into the kernels of one of a plan's alternatives.
#pragma once
#include "codegen/schedule/draft.hpp"

namespace kerf::codegen {

/// Adds them to the plan's last alternative, with their buffers.
void add_kernels(Draft&, Plan&);

}  // namespace kerf::codegen
