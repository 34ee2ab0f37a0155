// The neighbours of a workload. Speed that came from recognising a job would show here as a cliff.
#pragma once
#include "workload.hpp"

namespace kerf::bench {

/// Above this many bytes, a neighbour may be this many times as far from its floor as its workload is.
inline constexpr double sweep_bytes = 30e6;
inline constexpr double sweep_limit = 1.3;

/// One for each variation that changes the job, named "workload/variation".
std::vector<Entry> neighbours_of(const Entry&);

}  // namespace kerf::bench
