// What kerf tells its host, apart from errors.
#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/error.hpp"

namespace KERF_API kerf {

/// Counts of kernels since the process started.
struct CacheCounters {
  std::uint64_t memory_hits = 0;
  std::uint64_t disk_hits = 0;
  /// In no cache, whether or not compiling was then allowed and succeeded.
  std::uint64_t misses = 0;
  std::uint64_t compiles = 0;
  double compile_seconds = 0;
};
CacheCounters cache_counters();

struct NvrtcInfo {
  /// Where it is looked for, in order. A bare name stands for the loader's own search.
  std::vector<std::string> searched;
  /// Why it cannot be used. If this is empty, the rest is filled in.
  std::string problem;
  std::string path;
  std::string version;
  /// What `precompile` can build for.
  std::vector<std::string> archs;
};
/// Opens NVRTC if it is there.
NvrtcInfo nvrtc_info();

/// kerf prints nothing. Warnings, such as that the cache cannot be written, go to this handler if one is set.
using WarningHandler = std::function<void(std::string_view message)>;
void set_warning_handler(WarningHandler);
/// Passes a message to that handler, if one is set.
void pass_warning(std::string_view message);

}  // namespace KERF_API kerf
