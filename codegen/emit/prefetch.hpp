// Has each tile ask the L2 cache for the data of a later one.
//
// A tile spends much of its life waiting for its ticket, its segments and its carry, with no load in
// flight. Prefetching keeps memory busy all that while, and makes the later tile's loads quick.
#pragma once
#include "codegen/emit/body.hpp"
#include "codegen/passes/launches.hpp"

namespace kerf::codegen {

/// `first` is the symbol for the number of a thread's first vector.
void emit_prefetch(Arguments&, Code&, const ScheduledGroup&, const std::vector<Need>&, const Dim& first);

}  // namespace kerf::codegen
