// The CUDA driver API, opened at run time.
#pragma once
#include <cuda.h>

#include "runtime/shared_library.hpp"

namespace kerf::runtime {

/// The initialised driver. Throws a DeviceError if there is none.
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

}  // namespace kerf::runtime
