#include "timer.hpp"

#include <algorithm>
#include <vector>

#include "runtime/cuda/driver.hpp"

namespace kerf::bench {
namespace {

constexpr std::size_t rotation_bytes = 256 << 20;
constexpr int warm_up_replays = 2;
constexpr int timed_replays = 9;

/// One stream and two events serve the whole process.
struct Stopwatch {
  Stopwatch() {
    CUcontext context = nullptr;
    KERF_DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
    KERF_DRIVER(cuCtxSetCurrent, context);
    KERF_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    KERF_DRIVER(cuEventCreate, &start, CU_EVENT_DEFAULT);
    KERF_DRIVER(cuEventCreate, &end, CU_EVENT_DEFAULT);
  }

  double microseconds(CUgraphExec replay) const {
    KERF_DRIVER(cuEventRecord, start, stream);
    KERF_DRIVER(cuGraphLaunch, replay, stream);
    KERF_DRIVER(cuEventRecord, end, stream);
    KERF_DRIVER(cuEventSynchronize, end);
    float milliseconds = 0;
    KERF_DRIVER(cuEventElapsedTime, &milliseconds, start, end);
    return milliseconds * 1e3;
  }

  CUstream stream = nullptr;
  CUevent start = nullptr;
  CUevent end = nullptr;
};

}  // namespace

Rotation::Rotation(std::size_t input_bytes)
    : sets(std::clamp<std::size_t>((rotation_bytes + input_bytes - 1) / input_bytes, 2, 128)),
      calls(sets * std::max<std::size_t>(1, 8 / sets)) {}

Timing time_calls(std::size_t calls, const std::function<void(std::size_t, void*)>& enqueue) {
  static const Stopwatch stopwatch;
  CUgraph graph = nullptr;
  KERF_DRIVER(cuStreamBeginCapture, stopwatch.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  for (std::size_t call = 0; call < calls; ++call) enqueue(call, stopwatch.stream);
  KERF_DRIVER(cuStreamEndCapture, stopwatch.stream, &graph);
  std::size_t nodes = 0;
  KERF_DRIVER(cuGraphGetNodes, graph, nullptr, &nodes);
  CUgraphExec replay = nullptr;
  KERF_DRIVER(cuGraphInstantiateWithFlags, &replay, graph, 0);

  std::vector<double> times;
  for (int i = -warm_up_replays; i < timed_replays; ++i) {
    const double time = stopwatch.microseconds(replay);
    if (i >= 0) times.push_back(time);
  }
  KERF_DRIVER(cuGraphExecDestroy, replay);
  KERF_DRIVER(cuGraphDestroy, graph);
  std::ranges::sort(times);
  return {times[timed_replays / 2] / static_cast<double>(calls), nodes / calls};
}

}  // namespace kerf::bench
