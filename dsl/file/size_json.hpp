// A Dim as JSON: an integer, a symbol's name, or an operation such as ["+", ["*", 2, "n"], 1].
#pragma once
#include "dsl/symbolic/polynomial.hpp"
#include "support/json.hpp"

namespace kerf::dsl {

/// Products of sums grow exponentially when multiplied out, so readers stop at this many symbols.
inline constexpr std::int64_t max_size_weight = 1 << 16;

using SymbolWriter = std::string (*)(const Atom&);
Json size_to_json(const Dim&, SymbolWriter);
Json sizes_to_json(const std::vector<Dim>&, SymbolWriter);

struct SizeReader {
  std::function<Dim(const std::string& name)> symbol;
  /// Simplifying takes every symbol to be nonnegative, which a scalar's bits or a stride need not be.
  bool simplifies = true;

  Dim size(const Json&) const;
  std::vector<Dim> sizes(const Json&) const;
};

/// Throws a FileError instead of passing `max_size_weight`.
Dim bounded_product(std::span<const Dim>);
/// In one step, where adding one by one would take quadratic time.
Dim sum_of(std::span<const Dim>);

}  // namespace kerf::dsl
