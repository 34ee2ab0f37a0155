// How many bytes a launch moves, for `explain`.
#pragma once
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// The bytes read and the bytes written. A buffer counts for the elements that are accessed, and for
/// no more than its size, since repeated reads come from the cache.
std::pair<Dim, Dim> bytes_moved(const Context&, const PlannedLaunch&);

}  // namespace kerf::codegen
