// A graph and its kernels, compiled ahead of time.
#pragma once
#include "kerf/program.hpp"

namespace KERF_API kerf {
namespace runtime {
struct BundleData;
}

class Bundle {
 public:
  /// On a GPU this compiles nothing, and fails if no architecture of the bundle runs there.
  Program program(Device = Device::cuda()) const;
  Graph graph() const;
  std::vector<std::string> archs() const;
  /// The size of the cubins of all architectures.
  std::size_t code_bytes() const;
  std::string explain(Explain = {}) const;

 private:
  friend runtime::Access;
  explicit Bundle(std::shared_ptr<const runtime::BundleData> data) : data_(std::move(data)) {}
  std::shared_ptr<const runtime::BundleData> data_;
};

/// Compiles for architectures such as "sm_90", with no GPU, and fills the kernel cache.
Bundle precompile(const Graph&, const std::vector<std::string>& archs, const Options& = {});

}  // namespace KERF_API kerf
