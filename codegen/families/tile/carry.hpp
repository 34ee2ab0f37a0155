// Where the tiles of a group find their ticket and their trees in the workspace (device/carry.cuh).
#pragma once
#include <string>

#include "codegen/emit/arguments.hpp"
#include "codegen/families/tile/tiling.hpp"
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// The address of the word that counts the tickets.
std::string ticket_counter(Arguments&, const ScheduledGroup&);

/// The `Carry` of the group's batch `number`, for the block's `step` and `slice`.
std::string carry_of(Arguments&, const ScheduledGroup&, const Tiling&, const Batch&, int number);

}  // namespace kerf::codegen
