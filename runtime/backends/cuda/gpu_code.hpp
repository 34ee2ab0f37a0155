// What NVRTC makes of a kernel, in the form that the cache and bundles keep.
#pragma once
#include <string>
#include <string_view>

namespace kerf::runtime {

/// One compile gives both a cubin and PTX, so NVRTC's binaries hold both.
struct GpuCode {
  explicit GpuCode(std::string_view binary);
  std::string_view cubin;
  std::string_view ptx;
};

/// The reason for which a cubin was not optimised goes behind its last byte, where the driver does not look.
/// So it stays with the cubin through every cache and bundle.
std::string gpu_binary(std::string_view cubin, std::string_view ptx, std::string_view why_unoptimised);

bool is_ptx(std::string_view code);

/// Why this cubin is not optimised, or why the driver must not optimise this PTX. Almost always it is empty.
std::string_view why_unoptimised(std::string_view code);

}  // namespace kerf::runtime
