// The tile family: the elements are cut into equal tiles, whatever their rows or segments, so that skew does
// not matter. A block takes one tile, for one slice of the channels.
#pragma once
#include "codegen/families/family.hpp"

namespace kerf::codegen {

const Family& tile_family();

Routine emit_tile(Arguments&, const ScheduledGroup&);

}  // namespace kerf::codegen
