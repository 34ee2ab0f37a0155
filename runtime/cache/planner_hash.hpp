#pragma once

namespace kerf::runtime {

/// The SHA-256 of all the source that decides a plan. The build defines it, with cmake/PlannerHash.cmake.
const char* planner_hash();

}  // namespace kerf::runtime
