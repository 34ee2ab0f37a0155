// Turns a draft into the kernels of one of a plan's alternatives.
#pragma once
#include "codegen/schedule/draft.hpp"

namespace kerf::codegen {

/// Adds them to the plan's last alternative, with their buffers. With `stands_in_for`, they run only if a
/// probe of that draft finds uneven segments.
void add_kernels(Draft&, Plan&, const Draft* stands_in_for = nullptr);

}  // namespace kerf::codegen
