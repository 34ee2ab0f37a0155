#include "runtime/backends/cuda/gpu_code.hpp"

#include <fmt/core.h>

#include "runtime/backends/cuda/ptx_hazard.hpp"

namespace kerf::runtime {
namespace {

constexpr std::string_view reason_mark = "\nkerf: not optimised: ";

}  // namespace

// PTX is text, so the last zero byte marks where it starts.
GpuCode::GpuCode(std::string_view binary)
    : cubin(binary.substr(0, binary.rfind('\0'))), ptx(binary.substr(binary.rfind('\0') + 1)) {}

std::string gpu_binary(std::string_view cubin, std::string_view ptx, std::string_view why_unoptimised) {
  return fmt::format("{}{}{}{}{}", cubin, why_unoptimised.empty() ? "" : reason_mark, why_unoptimised, '\0',
                     ptx);
}

bool is_ptx(std::string_view code) { return !code.starts_with("\177ELF"); }

std::string_view why_unoptimised(std::string_view code) {
  if (is_ptx(code)) return miscompiles(driver_version().value_or(oldest_cuda), code) ? hazard_reason : "";
  const std::string_view tail = code.substr(code.rfind('\0') + 1);
  const std::size_t mark = tail.find(reason_mark);
  return mark == std::string_view::npos ? "" : tail.substr(mark + reason_mark.size());
}

}  // namespace kerf::runtime
