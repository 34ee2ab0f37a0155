// Places the workspace buffers, so that those not needed at the same time share their bytes.
#pragma once
#include "codegen/ir/memory.hpp"

namespace kerf::codegen {

/// Sets each buffer's offset, from what each launch touches, and gives the total size.
Dim place_workspace(Memory&, std::span<const Kernel> launches);

}  // namespace kerf::codegen
