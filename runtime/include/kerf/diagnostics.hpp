// What kerf tells its host, apart from errors.
#pragma once
#include <cstdint>
#include <functional>
#include <string_view>

#include "kerf/error.hpp"

namespace KERF_API kerf {

/// Counts of kernels since the process started.
struct CacheCounters {
  std::uint64_t memory_hits = 0;
  std::uint64_t disk_hits = 0;
  std::uint64_t compiles = 0;
  double compile_seconds = 0;
};
CacheCounters cache_counters();

/// kerf prints nothing. Warnings, such as that the cache cannot be written, go to this handler if one is set.
using WarningHandler = std::function<void(std::string_view message)>;
void set_warning_handler(WarningHandler);

}  // namespace KERF_API kerf
