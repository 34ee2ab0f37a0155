#include "runtime/backends/cuda/versions.hpp"

#include <fmt/core.h>
#include <llvm/Support/VersionTuple.h>

#include "runtime/backends/cuda/driver.hpp"
#include "support/check.hpp"

namespace kerf::runtime {

CudaVersion CudaVersion::parse(std::string_view text) {
  llvm::VersionTuple version;
  if (version.tryParse({text.data(), text.size()})) return {};
  const auto minor = version.getMinor();
  return {static_cast<int>(version.getMajor()), minor ? static_cast<int>(*minor) : 0};
}

std::string CudaVersion::text() const { return fmt::format("{}.{}", major, minor); }

std::optional<CudaVersion> driver_version() {
  const SharedLibrary& library = driver_library();
  auto* ask = library ? library.find<decltype(cuDriverGetVersion)>("cuDriverGetVersion") : nullptr;
  int number = 0;
  if (!ask || ask(&number) != CUDA_SUCCESS || number == 0) return std::nullopt;
  return CudaVersion{number / 1000, number % 1000 / 10};
}

bool driver_runs(CudaVersion nvrtc) { return driver_version().value_or(nvrtc).major >= nvrtc.major; }

void require_driver_for(CudaVersion nvrtc, std::string_view subject, std::string_view cure) {
  if (driver_runs(nvrtc)) return;
  const CudaVersion driver = known(driver_version());
  throw DeviceError(
      fmt::format("{} NVRTC {}, but the driver is too old for that, as it supports CUDA {}; update the "
                  "driver, or {} NVRTC {}",
                  subject, nvrtc.text(), driver.text(), cure, driver.major));
}

}  // namespace kerf::runtime
