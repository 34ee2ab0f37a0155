// GPU time per call: the median over replays of a CUDA graph whose calls rotate over input sets and
// keep their own outputs, so that the L2 cache holds neither.
#pragma once
#include <functional>

#include "kerf/device.hpp"

namespace kerf::bench {

struct Rotation {
  explicit Rotation(std::size_t input_bytes);
  std::size_t sets;
  std::size_t calls;
};

struct Timing {
  double microseconds;
  /// The nodes that capture saw for each call.
  std::size_t launches;
};
Timing time_calls(std::size_t calls, const std::function<void(std::size_t call, void* stream)>& enqueue);

/// The least time, by the same method, in which a plain streaming kernel moves this many bytes: half of
/// them each way, or all of them inwards.
double measure_floor(Device, const Rotation&, std::size_t bytes, bool only_reads);

}  // namespace kerf::bench
