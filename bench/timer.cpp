#include "timer.hpp"

#include <algorithm>
#include <vector>

#include "runtime/backends/streams.hpp"

namespace kerf::bench {
namespace {

constexpr std::size_t rotation_bytes = 256 << 20;
constexpr int warm_up_replays = 2;
constexpr int timed_replays = 9;

}  // namespace

Rotation::Rotation(std::size_t input_bytes)
    : sets(std::clamp<std::size_t>((rotation_bytes + input_bytes - 1) / input_bytes, 2, 128)),
      calls(sets * std::max<std::size_t>(1, 8 / sets)) {}

Timing time_calls(std::size_t calls, const std::function<void(std::size_t, void*)>& enqueue) {
  const runtime::Stream stream(Device::cuda());
  const runtime::CapturedGraph graph(stream, [&] {
    for (std::size_t call = 0; call < calls; ++call) enqueue(call, stream.get());
  });
  runtime::Event start(stream.device());
  runtime::Event end(stream.device());
  std::vector<double> times;
  for (int i = -warm_up_replays; i < timed_replays; ++i) {
    start.record(stream);
    graph.replay(stream);
    end.record(stream);
    const double microseconds = end.milliseconds_since(start) * 1e3;
    if (i >= 0) times.push_back(microseconds);
  }
  std::ranges::sort(times);
  return {times[timed_replays / 2] / static_cast<double>(calls), graph.node_count() / calls};
}

}  // namespace kerf::bench
