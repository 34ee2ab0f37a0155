// The code that is loaded in one context.
#pragma once
#include <memory>
#include <mutex>
#include <unordered_map>

#include "runtime/backends/cuda/driver.hpp"

namespace kerf::runtime {

/// Unloading code means waiting for the whole GPU, which would stall the host and break any capture that it
/// has under way. So a module outlives its programs, and serves the next one that needs the same code.
class Modules {
 public:
  /// When the binaries of unused modules pass this, the next load waits for the GPU and unloads them.
  static constexpr std::size_t idle_limit_bytes = std::size_t{64} << 20;

  /// The module stays loaded for as long as the result is held. The context is current.
  std::shared_ptr<CUmodule> load(const std::string& binary);

 private:
  void unload_idle();

  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<CUmodule>> by_binary_;
  std::size_t loaded_bytes_ = 0;
};

}  // namespace kerf::runtime
