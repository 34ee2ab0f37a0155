// What is known of the driver and the GPUs, for reports.
#pragma once
#include <string>

#include "kerf/device.hpp"
#include "runtime/backends/cuda/versions.hpp"

namespace kerf::runtime {

struct DriverFacts {
  /// The file that was opened, or empty.
  std::string path;
  /// Where it was looked for.
  std::string search;
  /// Why there is no working driver, or empty.
  std::string problem;
  /// The newest CUDA that it supports.
  CudaVersion version;
};
/// A missing or broken driver is an answer, not an error.
DriverFacts driver_facts();

struct GpuFacts {
  std::string name;
  /// 90 for sm_90.
  int arch;
  int multiprocessors;
  std::size_t memory_bytes;
  int memory_bus_bits;
  int memory_clock_khz;
  int clock_khz;
};
/// It creates no context. Throws a DeviceError if there is no such GPU.
GpuFacts gpu_facts(int ordinal);
/// Why kerf cannot use it, or empty.
std::string problem_with(const GpuFacts&);

}  // namespace kerf::runtime
