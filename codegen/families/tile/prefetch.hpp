// Has each tile ask the L2 cache for the data of a later one.
//
// A tile spends much of its life waiting for its ticket, its segments and its carry, with no load in
// flight. Prefetching keeps memory busy all that while, and makes the later tile's loads quick.
#pragma once
#include "codegen/emit/body.hpp"
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

struct TilePlace {
  /// The number of the thread's first vector, and its current position and channel.
  Dim first;
  Dim position;
  Dim channel;
};

/// Both fetch those of `reads` that tiles take from end to end.
void prefetch_for_later_tile(Arguments&, Code&, Body&, const ScheduledGroup&, const Exprs& reads,
                             const TilePlace&);
/// For what a tile loads after its stages, which the cache would drop again if it came any sooner.
void prefetch_for_own_tile(Arguments&, Code&, Body&, const ScheduledGroup&, const Exprs& reads,
                           const TilePlace&, const std::string& condition);

}  // namespace kerf::codegen
