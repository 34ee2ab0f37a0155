// The CUDA driver API, opened at run time.
#pragma once
#include <cuda.h>

#include "kerf/error.hpp"
#include "support/shared_library.hpp"

namespace kerf::runtime {

inline constexpr const char* driver_file = "libcuda.so.1";

/// The machine has no driver or no GPU, as opposed to one that does not work.
struct NoGpu : DeviceError {
  using DeviceError::DeviceError;
};

/// The result of trying to open it, which does not start it.
const SharedLibrary& driver_library();
/// The initialised driver. Throws a DeviceError if there is none, or it is broken or too old.
const SharedLibrary& driver();
[[noreturn]] void throw_driver_error(CUresult, const char* call);

template <class Function>
Function* driver_function(const char* name) {
  Function* function = driver().find<Function>(name);
  if (!function) throw_driver_error(CUDA_ERROR_NOT_FOUND, name);
  return function;
}

inline void check_driver(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) throw_driver_error(result, call);
}

// cuda.h renames functions with macros, so a name is expanded before it is quoted.
#define KERF_QUOTE(text) #text
#define KERF_DRIVER_FUNCTION(name)                                                                    \
  [] {                                                                                                \
    static auto* const function = ::kerf::runtime::driver_function<decltype(name)>(KERF_QUOTE(name)); \
    return function;                                                                                  \
  }()
/// Calls a driver function, and throws a DeviceError if it fails.
#define KERF_DRIVER(name, ...) ::kerf::runtime::check_driver(KERF_DRIVER_FUNCTION(name)(__VA_ARGS__), #name)

/// Makes a context current for a scope, and leaves the thread as it found it.
class ContextScope {
 public:
  explicit ContextScope(CUcontext);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  decltype(cuCtxPopCurrent)* pop_ = nullptr;
};

/// Lets this thread allocate, free and load while any thread captures a CUDA graph. By default the driver
/// answers that by ruining the capture.
class BesideCapture {
 public:
  BesideCapture();
  ~BesideCapture();
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;

 private:
  decltype(cuThreadExchangeStreamCaptureMode)* exchange_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Call this when the driver may have set up more of its own exit handlers. They run after the one that
/// this adds, from which on `driver_is_leaving`.
void watch_for_exit();
bool driver_is_leaving();

/// Frees something from a destructor. What outlives the driver is left to the end of the process.
template <class Release>
void release_quietly(CUcontext context, const Release& release) noexcept {
  if (driver_is_leaving()) return;
  try {
    const ContextScope scope(context);
    const BesideCapture beside;
    release();
  } catch (...) {  // NOLINT(bugprone-empty-catch): what cannot be freed goes with the context
  }
}

}  // namespace kerf::runtime
