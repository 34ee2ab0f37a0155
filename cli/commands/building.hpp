// What `run` and `precompile` share: the device, the options of a build, and its progress.
#pragma once
#include "cli/flags/sizes.hpp"
#include "kerf/cache.hpp"
#include "support/files.hpp"

namespace kerf::cli {

/// From --device, or the best one present.
Device chosen_device(const CommandLine&);

/// The options that say where the cache is.
Options cache_options(const CommandLine&);

/// Lives as long as anything is compiled with its options.
class Builder {
 public:
  Builder(const CommandLine&, Device);

  /// The cache's settings, and a progress line if standard error is a terminal.
  const Options& site() const { return site_; }
  /// Those, and what the flags ask for. Where they are silent, a bundle keeps its own.
  Options options(const Model&, const NamedSizes& given) const;
  /// From --arch, or else the device's if it is a GPU, and from --hardwareCompatibilityLevel.
  std::vector<std::string> archs() const;

 private:
  std::optional<Tuning> tuning() const;

  const CommandLine& line_;
  Device device_;
  bool serves_ampere_;
  /// Stands in for the cache under --noBuilderCache.
  std::optional<TemporaryFolder> scratch_;
  Options site_;
};

/// Saves the bundle, and says so.
void save_bundle(const Bundle&, const std::string& path);

/// "3 kernels of 41200 bytes".
std::string entries_text(const std::vector<CacheEntry>&);
/// "4 kernels compiled in 1.2 s, 2 from the cache", since the process began.
std::string cache_activity();

}  // namespace kerf::cli
