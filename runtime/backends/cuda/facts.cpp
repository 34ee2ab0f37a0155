#include "runtime/backends/cuda/facts.hpp"

#include <fmt/core.h>

#include <array>

#include "runtime/backends/cuda/archs.hpp"
#include "runtime/backends/cuda/driver.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace kerf::runtime {

DriverFacts driver_facts() {
  DriverFacts facts;
  const auto folders = environment("LD_LIBRARY_PATH");
  facts.search = fmt::format("{} in LD_LIBRARY_PATH ({}), then in the system's library folders", driver_file,
                             folders ? *folders : "not set");
  if (driver_library()) facts.path = driver_library().path();
  facts.version = driver_version().value_or(CudaVersion());
  try {
    driver();
  } catch (const DeviceError& error) {
    facts.problem = error.what();
  }
  return facts;
}

GpuFacts gpu_facts(int ordinal) {
  int count = 0;
  KERF_DRIVER(cuDeviceGetCount, &count);
  if (ordinal < 0 || ordinal >= count)
    throw DeviceError(fmt::format("there is no GPU {}: the driver sees {}", ordinal, counted(count, "GPU")));
  CUdevice device = 0;
  KERF_DRIVER(cuDeviceGet, &device, ordinal);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    KERF_DRIVER(cuDeviceGetAttribute, &value, which, device);
    return value;
  };
  std::array<char, 256> name{};
  KERF_DRIVER(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
  std::size_t bytes = 0;
  KERF_DRIVER(cuDeviceTotalMem, &bytes, device);
  return {name.data(),
          10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          bytes,
          attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
          attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
          attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)};
}

std::string problem_with(const GpuFacts& gpu) {
  if (gpu.arch >= oldest_arch) return "";
  return fmt::format("it is {}, and kerf needs {} or later", arch_name(gpu.arch), arch_name(oldest_arch));
}

}  // namespace kerf::runtime
