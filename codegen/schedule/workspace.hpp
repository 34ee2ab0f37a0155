// Places the workspace buffers, so that those not needed at the same time share their bytes.
#pragma once
#include "codegen/ir/memory.hpp"

namespace kerf::codegen {

/// Sets each buffer's offset, from what each launch touches, and gives the total size. The buffer `first`,
/// if there is one, lies at the start throughout.
Dim place_workspace(Memory&, std::span<const Kernel> launches, int first = -1);

}  // namespace kerf::codegen
