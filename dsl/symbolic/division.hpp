// Division that rounds down, and the rules that remove it from index arithmetic.
#pragma once
#include "dsl/symbolic/polynomial.hpp"

namespace kerf::dsl {

/// Both give 0 for a divisor of 0, and wrap where the quotient overflows.
constexpr std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return static_cast<std::int64_t>(0 - static_cast<std::uint64_t>(a));
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}
constexpr std::int64_t floor_remainder(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return 0;
  return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}

/// Turns d * (x / d) + x % d back into x wherever it occurs.
Dim recombine(const Dim&);

/// The row-major position of `indices` in `shape`, and back.
Dim flatten(std::span<const Dim> indices, std::span<const Dim> shape);
std::vector<Dim> unflatten(const Dim& position, std::span<const Dim> shape);

}  // namespace kerf::dsl
