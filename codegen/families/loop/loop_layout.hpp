// How many threads walk along each row or segment, and how much each takes in a step.
#pragma once
#include "codegen/schedule/schedule.hpp"

namespace kerf::codegen {

/// The length of the usual row or segment.
std::int64_t usual_length(const Request&, const Group&);
std::int64_t usual_segment_length(const Request&, const Dim& positions, const Dim& count);

/// For the usual one.
Layout loop_layout(const Context&, const Group&);

/// For a whole block of `usual`, on a segment that is too long for one of its teams.
Layout block_layout(const Context&, const Group&, const Layout& usual);

/// For a block on a piece of a giant segment. It has the slices of `usual`.
Layout giant_layout(const Context&, const Group&, const Layout& usual);

}  // namespace kerf::codegen
