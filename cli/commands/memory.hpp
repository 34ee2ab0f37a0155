#pragma once
#include <unistd.h>

#include <cstddef>

namespace kerf::cli {

/// The bound on what the command reads or allocates: past it, the system would kill it without a word.
inline std::size_t host_memory_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace kerf::cli
