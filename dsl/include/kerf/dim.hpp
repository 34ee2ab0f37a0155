// Sizes that may be known only when a program runs.
#pragma once
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kerf/dtype.hpp"

namespace KERF_API kerf {
namespace dsl {
struct Term;
struct DimAccess;
}  // namespace dsl

/// A constant, a named size from `Graph::dim`, or arithmetic on them.
class Dim {
 public:
  template <std::integral I>
  Dim(I value) : offset_(static_cast<std::int64_t>(value)) {
    if (detail::passes_i64(value))
      throw GraphError("a size of 2^63 or more does not fit in 64 bits; to_end is an open bound");
  }

  std::optional<std::int64_t> constant() const { return terms_ ? std::nullopt : std::optional(offset_); }

 private:
  friend dsl::DimAccess;
  std::int64_t offset_;
  std::shared_ptr<const std::vector<dsl::Term>> terms_;
};

Dim operator+(const Dim&, const Dim&);
Dim operator-(const Dim&, const Dim&);
Dim operator-(const Dim&);
Dim operator*(const Dim&, const Dim&);
/// Rounds down.
Dim operator/(const Dim&, const Dim&);
/// Has the sign of the divisor.
Dim operator%(const Dim&, const Dim&);
Dim ceil_div(const Dim&, const Dim&);
Dim min(const Dim&, const Dim&);
Dim max(const Dim&, const Dim&);
/// Whether both are the same expression once simplified: `N + N == 2 * N`, but `N != M`.
bool operator==(const Dim&, const Dim&);

using Shape = std::vector<Dim>;

std::string to_string(const Dim&);
std::string to_string(const Shape&);

/// An open slice bound.
inline constexpr std::int64_t to_end = INT64_MAX;

}  // namespace KERF_API kerf
