// The size of a tile, and how its threads share it.
#pragma once
#include "codegen/schedule/demand.hpp"

namespace kerf::codegen {

/// Whether its one scan counts a mask along one row, to give a scatter its places. That is a compaction.
bool only_counts(const Group&);

Layout tile_layout(const Context&, const Group&, const Demand&);

}  // namespace kerf::codegen
