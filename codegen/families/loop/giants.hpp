// Segments that are too long for one block, and so are walked in pieces by a launch of its own. giants.cuh
// says how.
#pragma once
#include "codegen/emit/routine.hpp"

namespace kerf::codegen {

/// With no more positions than this, a group has no launch for giants.
std::int64_t always_owned(const Request&, const Extents&);
/// Whether the sizes allow more.
bool may_have_giants(const Request&, const Extents&);

/// Gives a ragged group what its giants need, if it may have any.
void reserve_for_giants(const Context&, ScheduledGroup&);

/// The time of a group whose usual segments are giants, given the bytes that it moves and that one walk
/// reads. Empty for any other group.
std::optional<double> seconds_of_giants(const Context&, const ScheduledGroup&, double bytes, double read);

/// The code for the `GiantFinder` of a group that has had that, for blocks of its layout.
std::string giant_finder(Arguments&, const ScheduledGroup&);

}  // namespace kerf::codegen
