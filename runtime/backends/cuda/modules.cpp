#include "runtime/backends/cuda/modules.hpp"

#include <vector>

#include "runtime/backends/cuda/gpu_code.hpp"

namespace kerf::runtime {
namespace {

CUmodule load_module(const std::string& code) {
  CUmodule module = nullptr;
  if (is_ptx(code) && !why_unoptimised(code).empty()) {
    CUjit_option option = CU_JIT_OPTIMIZATION_LEVEL;
    void* level_zero = nullptr;  // The driver takes a number in place of the pointer.
    KERF_DRIVER(cuModuleLoadDataEx, &module, code.c_str(), 1, &option, &level_zero);
  } else {
    KERF_DRIVER(cuModuleLoadData, &module, code.c_str());
  }
  return module;
}

}  // namespace

std::shared_ptr<CUmodule> Modules::load(const std::string& binary) {
  const std::lock_guard lock(mutex_);
  if (const auto found = by_binary_.find(binary); found != by_binary_.end()) return found->second;
  if (loaded_bytes_ > idle_limit_bytes) unload_idle();
  auto module = std::make_shared<CUmodule>(load_module(binary));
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
