// What the parts of the mock share.
#pragma once
#include "mock.hpp"

// NOLINTBEGIN(readability-identifier-naming): cuda.h declares these names
struct CUctx_st {
  int ordinal;
};
struct CUfunc_st {
  CUcontext context;
  /// That of its PTX.
  int arch;
};
// NOLINTEND(readability-identifier-naming)

namespace mock_cuda {

inline void* on_host(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Null if the thread has none.
CUcontext current_context();

/// Adds a call to this thread's record, if it keeps one.
void note(std::string_view name, CUstream = nullptr, CUfunction = nullptr);
void start();
/// Every call begins with one of these. They note it, and give the error that it must return, if any.
CUresult enter(const char* name, CUstream = nullptr, CUfunction = nullptr);
CUresult enter_in_context(const char* name, CUstream = nullptr, CUfunction = nullptr);
/// For a call that the manual terms "potentially unsafe" during a capture.
CUresult enter_unsafe(const char* name, CUstream = nullptr);

}  // namespace mock_cuda
