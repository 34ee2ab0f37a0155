// `Options::tuning`: chooses each profile's schedule by timing a few.
#pragma once
#include <set>

#include "kerf/program.hpp"
#include "runtime/program/plans.hpp"

namespace kerf::runtime {

struct TimingTrial {
  Device device;
  const Binding& run;
  int variation;
};
/// The average time of this many runs, in milliseconds.
using Timer = std::function<double(const TimingTrial&, int runs)>;
/// Replays a CUDA graph between events, so that the host's time does not count.
double time_on_device(const TimingTrial&, int runs);

/// Sets each request's `variation` to the winner known for one of `archs`, the newest first; the emulator's
/// is 0. Where there is none it times on `device`, or else on the GPU that the options name, and keeps the
/// winner.
void tune(const dsl::GraphRef&, std::vector<codegen::Request>&, const Options&, const std::set<int>& archs,
          std::optional<Device> device, const Timer& = time_on_device);

}  // namespace kerf::runtime
