// Maps that read along one axis and store along another. A block moves a tile through shared memory, so that
// both its loads and its stores take whole cache lines.
#pragma once
#include "codegen/emit/routine.hpp"

namespace kerf::codegen {

/// Nothing unless a large read of the piece runs across its stores.
std::optional<Band> as_transposition(const Context&, const Piece&);

/// 0 in the runs whose matrices are so much smaller than planned that tiles would be nearly empty, else 1.
Dim fills_tiles(const Context&, const Band& transposition);

Routine emit_transposition(Arguments&, const Band&, int threads);

}  // namespace kerf::codegen
