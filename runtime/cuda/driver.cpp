#include "runtime/cuda/driver.hpp"

#include <fmt/core.h>

#include <memory>

#include "kerf/error.hpp"

namespace kerf::runtime {
namespace {

std::string error_text(const SharedLibrary& library, CUresult result) {
  const char* text = nullptr;
  if (auto* describe = library.find<decltype(cuGetErrorString)>("cuGetErrorString")) describe(result, &text);
  return fmt::format("{} (CUDA error {})", text ? text : "unknown error", static_cast<int>(result));
}

}  // namespace

const SharedLibrary& driver() {
  static const SharedLibrary* const library = [] {
    auto opened = std::make_unique<SharedLibrary>(std::vector<std::string>{"libcuda.so.1"});
    auto* initialise = *opened ? opened->find<decltype(cuInit)>("cuInit") : nullptr;
    if (!initialise)
      throw DeviceError("there is no NVIDIA driver (libcuda.so.1); Device::best() falls back to the host");
    const SharedLibrary* kept = opened.release();  // The driver must never be unloaded once it has started.
    if (const CUresult result = initialise(0))
      throw DeviceError("the NVIDIA driver did not start: " + error_text(*kept, result));
    return kept;
  }();
  return *library;
}

void throw_driver_error(CUresult result, const char* call) {
  throw DeviceError(fmt::format("{} failed: {}", call, error_text(driver(), result)));
}

ContextScope::ContextScope(CUcontext context) {
  CUcontext current = nullptr;
  KERF_DRIVER(cuCtxGetCurrent, &current);
  if (current == context) return;
  pop_ = KERF_DRIVER_FUNCTION(cuCtxPopCurrent);
  KERF_DRIVER(cuCtxPushCurrent, context);
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (pop_) pop_(&popped);
}

}  // namespace kerf::runtime
