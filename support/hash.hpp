// Hashes that are the same in every process, so that orders derived from them are too.
#pragma once
#include <cstdint>

namespace kerf {

constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t x = (seed ^ (seed >> 29)) * 0x9e3779b97f4a7c15ULL + value + 1;
  x = (x ^ (x >> 31)) * 0xd6e8feb86659fd93ULL;
  return x ^ (x >> 32);
}

}  // namespace kerf
