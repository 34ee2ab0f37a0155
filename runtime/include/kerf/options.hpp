// How a graph is compiled.
#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kerf/error.hpp"

namespace KERF_API kerf {

/// `min` and `max` bound what is valid. `opt` is the size to be fastest at. All three choose the kernels, and
/// so the order in which floats are added: another profile may change the last bits of a sum.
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
  /// A family of kernels, as `explain` names it, to take wherever it fits.
  std::string family = {};
};

/// Times a few schedules at each profile's `opt`. The winner is kept, so that later runs give the same bits.
struct Tuning {
  /// A schedule's time is the least of this many timings,
  int min_timing = 1;
  /// each of which is the average of this many runs.
  int avg_timing = 8;
  /// A file of winners to read first and to add to, beside those that the cache keeps.
  std::filesystem::path timing_cache = {};
  /// The GPU on which `precompile` times what has no winner yet.
  int gpu = 0;
};

struct Options {
  /// Each has its own kernels, and a run takes the first that fits. None: one set for every size.
  std::vector<Profile> profiles = {};
  /// Empty: KERF_CACHE_DIR, else kerf in the user's cache folder.
  std::filesystem::path cache_dir = {};
  /// Waits for each run, so that bad data is thrown at once. Such a run cannot be captured.
  bool checked = false;
  /// Lets a GPU approximate f32 division, roots and transcendentals, and flush subnormals to zero.
  bool fast_math = false;
  std::optional<Tuning> tuning = {};
  /// A kernel that no cache or bundle holds is a CompileError. KERF_NO_COMPILE=1 does the same.
  bool no_compile = false;
  /// Searched after `cache_dir`, and never written. Empty: KERF_READ_ONLY_CACHES, separated by colons.
  std::vector<std::filesystem::path> read_only_caches = {};
  /// Past this, the kernels that were used longest ago leave `cache_dir`. 0: KERF_CACHE_LIMIT, else 1 GiB.
  std::uint64_t cache_limit_bytes = 0;
  /// Called as kernels become ready, from any thread but one call at a time. It may throw to cancel.
  std::function<void(std::size_t done, std::size_t total)> progress = {};
  Schedule schedule = {};
  /// The bits of a dense row's results depend only on that row's data and length: not on its place, the other
  /// rows, their number or the profile. A float sum or scan over segments is then a GraphError.
  bool batch_invariant = false;
};

}  // namespace KERF_API kerf
