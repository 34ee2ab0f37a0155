// Looking after the kernels on disk. All of it is safe while other processes use the cache.
#pragma once
#include "kerf/options.hpp"

namespace KERF_API kerf {

struct CacheEntry {
  std::filesystem::path file;
  std::uint64_t bytes;
  std::filesystem::file_time_type last_used;
};

/// The cache that a compile with these options uses. Only kerf's own files in `folder` are ever touched.
class Cache {
 public:
  explicit Cache(const Options& = {});

  /// Empty if there is none, as for a user with no home folder.
  const std::filesystem::path& folder() const { return folder_; }
  const std::vector<std::filesystem::path>& read_only_folders() const { return read_only_folders_; }
  std::uint64_t limit_bytes() const { return limit_bytes_; }

  /// The kernels in `folder`, the last used first.
  std::vector<CacheEntry> list() const;
  /// The damaged ones. It removes nothing, since the next compile repairs them.
  std::vector<CacheEntry> verify() const;
  /// Removes the kernels used longest ago until the rest fit this size, or the limit. Gives those removed.
  std::vector<CacheEntry> prune(std::optional<std::uint64_t> keep_bytes = {}) const;
  /// Removes every kernel, and the winners of tuning.
  std::vector<CacheEntry> clear() const;

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> read_only_folders_;
  std::uint64_t limit_bytes_;
};

}  // namespace KERF_API kerf
