// The routines of a group whose teams own segments.
#pragma once
#include "codegen/emit/routine.hpp"

namespace kerf::codegen {

std::vector<Routine> emit_segment_loops(Arguments&, const ScheduledGroup&);

/// Adds to the routine for the usual segments those for the rest: whole blocks walk along the segments that
/// are longer than `longest`, unless that is 0, and more blocks make the stores for the elements in none.
std::vector<Routine> with_long_segments_and_gaps(Arguments&, const ScheduledGroup&, std::int64_t longest,
                                                 Routine usual);

}  // namespace kerf::codegen
