// Times one workload and its floor, and checks its results.
#pragma once
#include <future>

#include "workload.hpp"

namespace kerf::bench {

struct Measurement {
  double gpu_us;
  double floor_us;
  std::size_t launches;
  double bytes;
  /// Empty if the results agree with the reference device's, which runs on another thread.
  std::future<std::string> mismatch;
};

Options options_for(const Workload&);
Measurement measure(const Workload&, Device, bool check);

}  // namespace kerf::bench
