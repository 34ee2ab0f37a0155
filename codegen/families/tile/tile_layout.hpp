// The size of a tile, and how its threads share it.
#pragma once
#include "codegen/schedule/demand.hpp"

namespace kerf::codegen {

Layout tile_layout(const Context&, const Group&, const Demand&);

}  // namespace kerf::codegen
