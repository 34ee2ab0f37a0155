// How many bytes a launch moves, for `explain`.
#pragma once
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

/// What a job does for each of some elements.
struct Work {
  Exprs roots;
  Dim elements;
  std::vector<Store> stores = {};
};
/// Empty for a job whose code is not made of expressions, such as a step of a sort.
std::vector<Work> work_of(const Context&, const Job&);

/// The bytes read and the bytes written. Each job of the launch has blocks of its own, and so pays for what
/// another reads too. Within a job, a buffer counts for the elements that are accessed, but for no more than
/// its size, since its repeated reads come from the cache.
std::pair<Dim, Dim> bytes_moved(const Context&, const PlannedLaunch&);

/// What a perfect plan would move: once, each element of an input or output that these launches touch.
Dim least_bytes(const Context&, const std::vector<PlannedLaunch>&);

}  // namespace kerf::codegen
