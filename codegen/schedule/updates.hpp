// Has kernels write to updated inputs, with no race.
//
// Fusion gives each new value of an input a buffer of its own. This pass moves that value into the input,
// and delays the writing until all readers of the old value have ended. A thread may still read an element
// that it overwrites itself. Where no order will do, the value stays staged, and is copied at the end.
#pragma once
#include "codegen/fuse/fuse.hpp"
#include "codegen/ir/context.hpp"

namespace kerf::codegen {

void order_updates(const Context&, Fusion&);

}  // namespace kerf::codegen
