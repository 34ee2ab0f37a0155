// The histogram family: long rows of integers that are added to few places.
//
// Atomics on one address take turns. So a block sums its span of a row in shared memory, and adds each bin
// to global memory once.
#pragma once
#include "codegen/emit/routine.hpp"

namespace kerf::codegen {

/// Such a piece must become a band of its own, with its last axis as the width.
bool is_histogram(const Piece&);
bool is_histogram(const Band&);

Routine emit_histogram(Arguments&, const Band&, int threads);

}  // namespace kerf::codegen
