#include "runtime/backends/streams.hpp"

#include <cstring>

#include "runtime/access.hpp"
#include "runtime/backends/cuda/driver.hpp"
#include "runtime/backends/cuda/gpu.hpp"
#include "runtime/backends/cuda/versions.hpp"

namespace kerf::runtime {
namespace {

CUcontext context_of(Device device) { return primary_context(Access::backend(device).ordinal()); }
CUstream handle_of(const Stream& stream) { return static_cast<CUstream>(stream.get()); }

template <class Object>
std::shared_ptr<void> own(Device device, Object* object, CUresult (*destroy)(Object*)) {
  return {object, [context = context_of(device), destroy](Object* owned) {
            release_quietly(context, [&] { destroy(owned); });
          }};
}

}  // namespace

Stream::Stream(Device device) : device_(device) {
  if (!device.is_cuda()) return;
  const ContextScope scope(context_of(device));
  CUstream stream = nullptr;
  KERF_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  handle_ = own(device, stream, KERF_DRIVER_FUNCTION(cuStreamDestroy));
}

void Stream::wait(const Event& event) const {
  if (!handle_) return;
  const ContextScope scope(context_of(device_));
  KERF_DRIVER(cuStreamWaitEvent, handle_of(*this), static_cast<CUevent>(event.handle_.get()), 0);
}

void Stream::upload(void* target, const void* host, std::size_t bytes) const {
  if (bytes == 0) return;
  if (handle_) {
    const ContextScope scope(context_of(device_));
    KERF_DRIVER(cuMemcpyHtoDAsync, reinterpret_cast<CUdeviceptr>(target), host, bytes, handle_of(*this));
  } else {
    std::memcpy(target, host, bytes);
  }
}

void Stream::download(void* host, const void* source, std::size_t bytes) const {
  if (bytes == 0) return;
  if (handle_) {
    const ContextScope scope(context_of(device_));
    KERF_DRIVER(cuMemcpyDtoHAsync, host, reinterpret_cast<CUdeviceptr>(source), bytes, handle_of(*this));
  } else {
    std::memcpy(host, source, bytes);
  }
}

Event::Event(Device device) : device_(device) {
  if (!device.is_cuda()) return;
  const ContextScope scope(context_of(device));
  CUevent event = nullptr;
  KERF_DRIVER(cuEventCreate, &event, CU_EVENT_DEFAULT);
  handle_ = own(device, event, KERF_DRIVER_FUNCTION(cuEventDestroy));
}

void Event::record(const Stream& stream) {
  if (handle_) {
    const ContextScope scope(context_of(device_));
    KERF_DRIVER(cuEventRecord, static_cast<CUevent>(handle_.get()), handle_of(stream));
  } else {
    host_time_ = std::chrono::steady_clock::now();
  }
}

void Event::synchronize() const {
  if (!handle_) return;
  const ContextScope scope(context_of(device_));
  KERF_DRIVER(cuEventSynchronize, static_cast<CUevent>(handle_.get()));
}

double Event::milliseconds_since(const Event& start) const {
  if (!handle_) return std::chrono::duration<double, std::milli>(host_time_ - start.host_time_).count();
  const ContextScope scope(context_of(device_));
  start.synchronize();
  synchronize();
  float milliseconds = 0;
  // CUDA 12.8 renamed this call, and cuda.h knows it by only one name.
  static auto* const elapsed = driver_function<decltype(cuEventElapsedTime)>(
      driver_version() < CudaVersion{12, 8} ? "cuEventElapsedTime" : "cuEventElapsedTime_v2");
  check_driver(
      elapsed(&milliseconds, static_cast<CUevent>(start.handle_.get()), static_cast<CUevent>(handle_.get())),
      "cuEventElapsedTime");
  return milliseconds;
}

CapturedGraph::CapturedGraph(const Stream& stream, std::function<void()> enqueue) {
  if (!stream.get()) {
    enqueue_ = std::move(enqueue);
    return;
  }
  const ContextScope scope(context_of(stream.device()));
  CUgraph graph = nullptr;
  KERF_DRIVER(cuStreamBeginCapture, handle_of(stream), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  try {
    enqueue();
  } catch (...) {
    // The stream is of no use until its capture has ended.
    KERF_DRIVER_FUNCTION(cuStreamEndCapture)(handle_of(stream), &graph);
    if (graph) KERF_DRIVER_FUNCTION(cuGraphDestroy)(graph);
    throw;
  }
  KERF_DRIVER(cuStreamEndCapture, handle_of(stream), &graph);
  const std::shared_ptr<void> owner = own(stream.device(), graph, KERF_DRIVER_FUNCTION(cuGraphDestroy));
  KERF_DRIVER(cuGraphGetNodes, graph, nullptr, &node_count_);
  CUgraphExec executable = nullptr;
  KERF_DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0);
  handle_ = own(stream.device(), executable, KERF_DRIVER_FUNCTION(cuGraphExecDestroy));
}

void CapturedGraph::replay(const Stream& stream) const {
  if (handle_) {
    const ContextScope scope(context_of(stream.device()));
    KERF_DRIVER(cuGraphLaunch, static_cast<CUgraphExec>(handle_.get()), handle_of(stream));
  } else {
    enqueue_();
  }
}

PinnedBuffer::PinnedBuffer(Device device, std::size_t bytes) : size_(bytes) {
  if (bytes == 0) return;
  if (Access::backend(device).ordinal() != Backend::host) {
    const ContextScope scope(context_of(device));
    const BesideCapture beside;
    void* data = nullptr;
    KERF_DRIVER(cuMemAllocHost, &data, bytes);
    memory_ = own(device, data, KERF_DRIVER_FUNCTION(cuMemFreeHost));
  } else {
    const auto allocation = std::make_shared<Allocation>(device, bytes);
    memory_ = {allocation, allocation->data};
  }
}

}  // namespace kerf::runtime
