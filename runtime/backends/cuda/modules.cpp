#include "runtime/backends/cuda/modules.hpp"

#include <vector>

namespace kerf::runtime {

std::shared_ptr<CUmodule> Modules::load(const std::string& binary) {
  const std::lock_guard lock(mutex_);
  if (const auto found = by_binary_.find(binary); found != by_binary_.end()) return found->second;
  if (loaded_bytes_ > idle_limit_bytes) unload_idle();
  auto module = std::make_shared<CUmodule>();
  KERF_DRIVER(cuModuleLoadData, module.get(), binary.c_str());
  by_binary_.emplace(binary, module);
  loaded_bytes_ += binary.size();
  return module;
}

void Modules::unload_idle() {
  // These are chosen before the wait: a module that falls idle during it may still have launches queued.
  std::vector<decltype(by_binary_)::iterator> idle;
  std::size_t idle_bytes = 0;
  for (auto entry = by_binary_.begin(); entry != by_binary_.end(); ++entry) {
    if (entry->second.use_count() > 1) continue;
    idle.push_back(entry);
    idle_bytes += entry->first.size();
  }
  if (idle_bytes <= idle_limit_bytes) return;
  KERF_DRIVER(cuCtxSynchronize);
  for (const auto entry : idle) {
    KERF_DRIVER(cuModuleUnload, *entry->second);
    loaded_bytes_ -= entry->first.size();
    by_binary_.erase(entry);
  }
}

}  // namespace kerf::runtime
