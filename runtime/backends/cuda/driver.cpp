#include "runtime/backends/cuda/driver.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cstdlib>

namespace kerf::runtime {
namespace {

std::atomic<bool> is_leaving = false;

/// Advice, if the driver's age explains the error.
std::string on_age(const SharedLibrary& library, CUresult result) {
  constexpr int needed = 13000;
  int version = needed;
  if (auto* ask = library.find<decltype(cuDriverGetVersion)>("cuDriverGetVersion")) ask(&version);
  if (version > 0 && version < needed) {
    return fmt::format(
        "; the driver is too old, as it supports CUDA {}.{} and kerf needs 13: install 580 or later",
        version / 1000, version % 1000 / 10);
  }
  if (result != CUDA_ERROR_UNSUPPORTED_PTX_VERSION) return "";
  return "; the driver is older than the NVRTC that made this PTX: update it, or precompile for this GPU";
}

std::string error_text(const SharedLibrary& library, CUresult result) {
  const char* text = nullptr;
  if (auto* describe = library.find<decltype(cuGetErrorString)>("cuGetErrorString")) describe(result, &text);
  return fmt::format("{} (CUDA error {}){}", text ? text : "unknown error", static_cast<int>(result),
                     on_age(library, result));
}

}  // namespace

const SharedLibrary& driver_library() {
  // The driver must never be unloaded once it has started.
  static const auto* const library = new SharedLibrary({driver_file});
  return *library;
}

const SharedLibrary& driver() {
  static const SharedLibrary* const started = [] {
    const SharedLibrary& library = driver_library();
    auto* initialise = library ? library.find<decltype(cuInit)>("cuInit") : nullptr;
    if (!initialise) {
      throw DeviceError(fmt::format("there is no NVIDIA driver ({}); Device::best() falls back to the host{}",
                                    driver_file, library.failures()));
    }
    if (const CUresult result = initialise(0))
      throw DeviceError("the NVIDIA driver did not start: " + error_text(library, result));
    return &library;
  }();
  return *started;
}

void watch_for_exit() {
  std::atexit([] { is_leaving = true; });
}

bool driver_is_leaving() { return is_leaving; }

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

BesideCapture::BesideCapture() : exchange_(KERF_DRIVER_FUNCTION(cuThreadExchangeStreamCaptureMode)) {
  check_driver(exchange_(&mode_), "cuThreadExchangeStreamCaptureMode");
}

BesideCapture::~BesideCapture() { exchange_(&mode_); }

}  // namespace kerf::runtime
