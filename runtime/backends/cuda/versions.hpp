// Releases of CUDA, and which of them work together.
#pragma once
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace kerf::runtime {

struct CudaVersion {
  int major = 0;
  int minor = 0;

  /// From "13.0" or "13.0.88". Other text gives 0.0.
  static CudaVersion parse(std::string_view);
  std::string text() const;
  auto operator<=>(const CudaVersion&) const = default;
};

/// Of the driver and of NVRTC.
inline constexpr CudaVersion oldest_cuda{12, 4};

/// The newest CUDA that the driver supports, if there is a driver. Asking does not start it.
std::optional<CudaVersion> driver_version();

/// A driver runs cubins of its own major version, and of earlier ones. True if there is no driver.
bool driver_runs(CudaVersion nvrtc);
/// Unless it does, throws a DeviceError that starts with `subject` and offers `cure` beside a new driver.
void require_driver_for(CudaVersion nvrtc, std::string_view subject, std::string_view cure);

}  // namespace kerf::runtime
