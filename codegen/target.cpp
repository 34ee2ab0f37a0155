#include "codegen/target.hpp"

#include <array>

namespace kerf::codegen {
namespace {

/// The figures are those of an A100 and an H100.
constexpr std::array<Target, 2> known_targets{{
    {75, 108, 1, 128 << 10, 20 << 20, 1.7e12, 35e9, 15e12, 3e-6, 0.7e-6},
    {90, 132, 8, 192 << 10, 25 << 20, 3.0e12, 50e9, 24e12, 2e-6, 0.7e-6},
}};

}  // namespace

std::span<const Target> targets() { return known_targets; }

const Target& target_for(int arch) {
  const Target* nearest = known_targets.data();
  for (const Target& target : known_targets) {
    if (arch == 0 || target.first_arch <= arch) nearest = &target;
  }
  return *nearest;
}

}  // namespace kerf::codegen
