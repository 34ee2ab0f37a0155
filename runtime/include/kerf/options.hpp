// How a graph is compiled.
#pragma once
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "kerf/error.hpp"

namespace KERF_API kerf {

/// `min` and `max` bound what is valid. `opt` affects speed only.
struct DimRange {
  std::string dim;
  std::int64_t min;
  std::int64_t opt;
  std::int64_t max;
};
/// A size that a profile does not name is unbounded in it.
using Profile = std::vector<DimRange>;

/// Overrides the planner, so that small inputs reach the code that large ones take. For tests.
struct Schedule {
  /// Uses the tile family for rows that would fit one block too.
  bool tiles_only = false;
  bool small_tiles = false;
};

struct Options {
  /// Each has its own kernels, and a run takes the first that fits. None: one set for every size.
  std::vector<Profile> profiles = {};
  /// Empty: KERF_CACHE_DIR, else kerf in the user's cache folder.
  std::filesystem::path cache_dir = {};
  /// Waits for each run, and reports bad indices or segments. Such a run allocates and cannot be captured.
  bool checked = false;
  Schedule schedule = {};
};

}  // namespace KERF_API kerf
