// The one cost model: the seconds that launches take on the target, at the typical sizes.
#pragma once
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// For `blocks` equal blocks to move these bytes. Few blocks cannot use all of the bandwidth.
double streaming_seconds(const Request&, double bytes, std::int64_t blocks);

/// The slots of a team for each of these positions. Those past the end move no bytes, but cost instructions.
double slots_per_position(const Request&, const Layout&, const Dim& positions);

/// What it costs beside whole cache lines that a wide group takes its channels in slices.
double slice_slowness(const Context&, const Group&, const Layout&);

/// The instructions for each element with which the threads of a wide team combine their results.
double exchange_instructions(const Context&, const Group&, const Layout&);

double seconds_of(const Context&, const std::vector<PlannedLaunch>&);

}  // namespace kerf::codegen
