// Finds the one pattern of valid PTX that ptxas is known to miscompile.
#pragma once
#include <string_view>

namespace kerf::runtime {

/// Whether a basic block replaces one half of a 64-bit register, keeps the other, and reads neither. The
/// optimiser of ptxas 13.0 and 13.1 then takes the kept half for dead, and may put other values there.
bool risks_losing_half(std::string_view ptx);

}  // namespace kerf::runtime
