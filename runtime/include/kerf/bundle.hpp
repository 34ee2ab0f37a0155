// A graph and its kernels, compiled ahead of time.
#pragma once
#include <cstddef>
#include <span>

#include "kerf/program.hpp"

namespace KERF_API kerf {
namespace runtime {
struct BundleData;
}

class Bundle {
 public:
  /// The same graph and options give the same bytes. If it fails, an older file at the path stays whole.
  void save(const std::filesystem::path&) const;
  /// The file decides what is run. Of `site`, only `no_compile`, `progress` and the cache's settings count.
  static Bundle load(const std::filesystem::path&, const Options& site = {});
  /// The same in memory: the bytes are those of the file. `from_bytes` copies what it needs.
  std::vector<std::byte> to_bytes() const;
  static Bundle from_bytes(std::span<const std::byte>, const Options& site = {});

  /// On a GPU this needs no NVRTC, and fails if no architecture of the bundle runs there. Only a bundle whose
  /// plans are of another version is compiled again, from its graph.
  Program program(Device = Device::cuda()) const;
  Graph graph() const;
  /// Those that it was built with, such as its profiles.
  Options options() const;
  std::vector<std::string> archs() const;
  /// Of the NVRTC that compiled it, such as "13.0.88". Empty for a bundle of kerf 0.1.
  std::string nvrtc_version() const;
  /// The size of the cubins of all architectures.
  std::size_t code_bytes() const;
  std::string explain(Explain = {}) const;

 private:
  friend runtime::Access;
  explicit Bundle(std::shared_ptr<const runtime::BundleData> data) : data_(std::move(data)) {}
  std::shared_ptr<const runtime::BundleData> data_;
};

/// Compiles for architectures such as "sm_90", with no GPU and on all cores, and fills the kernel cache.
Bundle precompile(const Graph&, const std::vector<std::string>& archs, const Options& = {});

}  // namespace KERF_API kerf
