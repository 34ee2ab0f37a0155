// Finds the one pattern of valid PTX that ptxas is known to miscompile.
#pragma once
#include <string_view>

#include "runtime/backends/cuda/versions.hpp"

namespace kerf::runtime {

/// Whether a basic block replaces one half of a 64-bit register, keeps the other, and reads neither. The
/// optimiser of ptxas 12.4 to 13.1 then takes the kept half for dead, and may put other values there.
bool risks_losing_half(std::string_view ptx);

/// Whether the ptxas in an NVRTC or driver of this version may get this PTX wrong, if it optimises.
inline bool miscompiles(CudaVersion ptxas, std::string_view ptx) {
  return ptxas < CudaVersion{13, 2} && risks_losing_half(ptx);
}

inline constexpr std::string_view hazard_reason = "the optimiser of CUDA before 13.2 may miscompile it";

}  // namespace kerf::runtime
