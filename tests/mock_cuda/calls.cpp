// The record of calls, injected faults, and the driver's life span.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "state.hpp"

namespace mock_cuda {
namespace {

std::atomic<bool> has_started = false;
std::atomic<bool> has_left = false;

// These are per thread, so that the mock adds no lock that would hide a race from ThreadSanitizer.
thread_local std::vector<Call>* calls = nullptr;
thread_local const char* failing_name = nullptr;
thread_local CUresult failure = CUDA_SUCCESS;

}  // namespace

std::vector<Call> record(const std::function<void()>& body) {
  std::vector<Call> made;
  calls = &made;
  try {
    body();
  } catch (...) {
    calls = nullptr;
    throw;
  }
  calls = nullptr;
  return made;
}

void fail_next(const char* name, CUresult result) {
  failing_name = name;
  failure = result;
}

void note(std::string_view name, CUstream stream, CUfunction function) {
  if (calls) calls->push_back({std::string(name), current_context(), stream, function});
}

void start() {
  static std::once_flag once;
  std::call_once(once, [] { std::atexit([] { has_left = true; }); });
  has_started = true;
}

CUresult enter(const char* name, CUstream stream, CUfunction function) {
  if (has_left.load(std::memory_order_relaxed)) {
    std::fprintf(stderr, "mock driver: %s was called after the driver had shut down\n", name);
    std::abort();
  }
  if (calls) note(name, stream, function);
  if (failing_name && std::strcmp(failing_name, name) == 0) {
    failing_name = nullptr;
    return failure;
  }
  return has_started.load(std::memory_order_relaxed) ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult enter_in_context(const char* name, CUstream stream, CUfunction function) {
  if (const CUresult error = enter(name, stream, function)) return error;
  return current_context() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

}  // namespace mock_cuda
