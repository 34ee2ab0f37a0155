#include "runtime/backends/cuda/driver.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "runtime/backends/backend.hpp"
#include "runtime/backends/cuda/versions.hpp"

namespace kerf::runtime {
namespace {

std::atomic<bool> is_leaving = false;

std::string error_text(const SharedLibrary& library, CUresult result) {
  const char* text = nullptr;
  if (auto* describe = library.find<decltype(cuGetErrorString)>("cuGetErrorString")) describe(result, &text);
  return fmt::format(
      "{} (CUDA error {}){}", text ? text : "unknown error", static_cast<int>(result),
      result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION
          ? "; the driver is older than the NVRTC that made this PTX: update it, or precompile for this GPU"
          : "");
}

void start(const SharedLibrary& library) {
  if (!library) {
    // The loader names the file that it lacks, which is another one if the driver is there but incomplete.
    const std::string& why = library.failures();
    if (why.find(fmt::format(" {}: ", driver_file)) == std::string::npos ||
        !why.ends_with(std::strerror(ENOENT)))
      throw DeviceError("the NVIDIA driver cannot be loaded:" + why);
    throw NoGpu(fmt::format("there is no NVIDIA driver ({}); Device::best() falls back to the host{}",
                            driver_file, why));
  }
  if (const auto version = driver_version(); version && *version < oldest_cuda) {
    throw DeviceError(fmt::format(
        "the NVIDIA driver is too old, as it supports CUDA {} and kerf needs {}: install 550 or later",
        version->text(), oldest_cuda.text()));
  }
  auto* initialise = library.find<decltype(cuInit)>("cuInit");
  if (!initialise) throw DeviceError(library.path() + " is no NVIDIA driver");
  const CUresult result = initialise(0);
  if (result == CUDA_ERROR_NO_DEVICE) throw NoGpu("the NVIDIA driver sees no GPU");
  if (result != CUDA_SUCCESS)
    throw DeviceError("the NVIDIA driver did not start: " + error_text(library, result));
}

bool is_refusal_of_code(CUresult result) {
  return result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_INVALID_IMAGE ||
         result == CUDA_ERROR_INVALID_SOURCE;
}

}  // namespace

const SharedLibrary& driver_library() {
  // The driver must never be unloaded once it has started.
  static const auto* const library = new SharedLibrary({driver_file});
  return *library;
}

const SharedLibrary& driver() {
  static const SharedLibrary* const started = [] {
    start(driver_library());
    return &driver_library();
  }();
  return *started;
}

void watch_for_exit() {
  std::atexit([] { is_leaving = true; });
}

bool driver_is_leaving() { return is_leaving; }

void throw_driver_error(CUresult result, const char* call) {
  const std::string message = fmt::format("{} failed: {}", call, error_text(driver(), result));
  if (is_refusal_of_code(result)) throw CodeRefused(message);
  throw DeviceError(message);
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
