// Streams, what is put on them, and their capture.
#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "state.hpp"

// NOLINTBEGIN(readability-identifier-naming): cuda.h declares these names
struct CUstream_st {
  CUcontext context;
  bool is_blocking;
  std::atomic<CUstreamCaptureStatus> status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUstreamCaptureMode mode = {};
  std::thread::id capturing_thread = {};
  std::size_t nodes = 0;
};
struct CUgraph_st {
  std::size_t nodes;
};
struct CUgraphExec_st {};
struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};
// NOLINTEND(readability-identifier-naming)

namespace mock_cuda {
namespace {

std::mutex captures_mutex;
std::vector<CUstream>& captures = *new std::vector<CUstream>;
thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/// Invalidates each capture that a call conflicts with, and then gives `error`.
template <class Conflicts>
CUresult ruin_captures(CUresult error, const Conflicts& conflicts) {
  const std::lock_guard lock(captures_mutex);
  CUresult result = CUDA_SUCCESS;
  for (CUstream stream : captures) {
    if (!conflicts(*stream)) continue;
    stream->status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    result = error;
  }
  return result;
}

CUresult use_default_stream() {
  return ruin_captures(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, [](const CUstream_st& stream) {
    return stream.is_blocking && stream.context == current_context();
  });
}

CUresult enqueue(const char* name, CUstream stream, CUfunction function = nullptr) {
  if (const CUresult error = enter_in_context(name, stream, function)) return error;
  if (function && function->context != current_context()) return CUDA_ERROR_INVALID_HANDLE;
  if (!stream) return use_default_stream();
  if (stream->context != current_context()) return CUDA_ERROR_INVALID_HANDLE;
  const CUstreamCaptureStatus status = stream->status.load(std::memory_order_relaxed);
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE) ++stream->nodes;
  return status == CU_STREAM_CAPTURE_STATUS_INVALIDATED ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                        : CUDA_SUCCESS;
}

CUresult copy(const char* name, void* target, const void* source, std::size_t bytes, CUstream stream) {
  const CUresult result = enqueue(name, stream);
  if (result == CUDA_SUCCESS) std::memcpy(target, source, bytes);
  return result;
}

template <class Object, class... Parts>
CUresult create(CUresult entry, Object** object, Parts... parts) {
  if (entry == CUDA_SUCCESS) *object = new Object{parts...};
  return entry;
}

template <class Object>
CUresult destroy(const char* name, Object* object) {
  const CUresult result = enter(name);
  delete object;
  return result;
}

}  // namespace

CUresult enter_unsafe(const char* name, CUstream stream) {
  if (const CUresult error = enter_in_context(name, stream)) return error;
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  return ruin_captures(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [](const CUstream_st& capture) {
    if (capture.capturing_thread == std::this_thread::get_id())
      return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  });
}

}  // namespace mock_cuda

using namespace mock_cuda;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return create(enter_in_context("cuStreamCreate"), stream, current_context(),
                flags != CU_STREAM_NON_BLOCKING);
}

CUresult cuStreamDestroy(CUstream stream) { return destroy("cuStreamDestroy", stream); }

CUresult cuStreamSynchronize(CUstream stream) {
  if (const CUresult error = enter_unsafe("cuStreamSynchronize", stream)) return error;
  if (!stream) return use_default_stream();
  return ruin_captures(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                       [&](const CUstream_st& capture) { return &capture == stream; });
}

CUresult cuCtxSynchronize() {
  if (const CUresult error = enter_in_context("cuCtxSynchronize")) return error;
  return ruin_captures(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                       [](const CUstream_st& capture) { return capture.context == current_context(); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                        unsigned, unsigned, CUstream stream, void**, void**) {
  if (blocks == 0 || threads == 0 || threads > 1024) return CUDA_ERROR_INVALID_VALUE;
  return enqueue("cuLaunchKernel", stream, function);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void**, void**) {
  if (config->gridDimX == 0 || config->blockDimX == 0 || config->blockDimX > 1024)
    return CUDA_ERROR_INVALID_VALUE;
  // The tests take this call to mean a launch that may overlap the one before.
  if (config->numAttrs != 1 || config->attrs->id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
    return CUDA_ERROR_NOT_SUPPORTED;
  return enqueue("cuLaunchKernelEx", config->hStream, function);
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* host, std::size_t bytes) {
  return copy("cuMemcpyHtoD", on_host(target), host, bytes, nullptr);
}

CUresult cuMemcpyDtoH(void* host, CUdeviceptr source, std::size_t bytes) {
  return copy("cuMemcpyDtoH", host, on_host(source), bytes, nullptr);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* host, std::size_t bytes, CUstream stream) {
  return copy("cuMemcpyHtoDAsync", on_host(target), host, bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void* host, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  return copy("cuMemcpyDtoHAsync", host, on_host(source), bytes, stream);
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return create(enter_in_context("cuEventCreate"), event);
}
CUresult cuEventDestroy(CUevent event) { return destroy("cuEventDestroy", event); }
CUresult cuEventSynchronize(CUevent /*event*/) { return enter_unsafe("cuEventSynchronize"); }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  event->time = std::chrono::steady_clock::now();
  return enqueue("cuEventRecord", stream);
}

// cuda.h declares only one of these two.
// NOLINTBEGIN(readability-identifier-naming)
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return enter("cuEventElapsedTime");
}

extern "C" CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  int version = 0;
  cuDriverGetVersion(&version);
  return version < 12080 ? CUDA_ERROR_NOT_FOUND : cuEventElapsedTime(milliseconds, start, end);
}
// NOLINTEND(readability-identifier-naming)

CUresult cuStreamWaitEvent(CUstream stream, CUevent /*event*/, unsigned /*flags*/) {
  return enter_in_context("cuStreamWaitEvent", stream);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return enter("cuThreadExchangeStreamCaptureMode");
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = stream ? stream->status.load() : CU_STREAM_CAPTURE_STATUS_NONE;
  return enter_in_context("cuStreamIsCapturing", stream);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  if (const CUresult error = enter_in_context("cuStreamBeginCapture", stream)) return error;
  if (!stream) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  const std::lock_guard lock(captures_mutex);
  if (stream->status != CU_STREAM_CAPTURE_STATUS_NONE) return CUDA_ERROR_ILLEGAL_STATE;
  stream->status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  stream->mode = mode;
  stream->capturing_thread = std::this_thread::get_id();
  stream->nodes = 0;
  captures.push_back(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  if (const CUresult error = enter_in_context("cuStreamEndCapture", stream)) return error;
  const std::lock_guard lock(captures_mutex);
  if (std::erase(captures, stream) == 0) return CUDA_ERROR_ILLEGAL_STATE;
  const bool is_valid =
      stream->status.exchange(CU_STREAM_CAPTURE_STATUS_NONE) == CU_STREAM_CAPTURE_STATUS_ACTIVE;
  *graph = nullptr;
  return create(is_valid ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, graph, stream->nodes);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* /*nodes*/, std::size_t* count) {
  *count = graph->nodes;
  return enter("cuGraphGetNodes");
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph /*graph*/,
                                     unsigned long long /*flags*/) {
  return create(enter_in_context("cuGraphInstantiateWithFlags"), executable);
}

CUresult cuGraphLaunch(CUgraphExec /*executable*/, CUstream stream) {
  return enqueue("cuGraphLaunch", stream);
}
CUresult cuGraphExecDestroy(CUgraphExec executable) { return destroy("cuGraphExecDestroy", executable); }
CUresult cuGraphDestroy(CUgraph graph) { return destroy("cuGraphDestroy", graph); }
