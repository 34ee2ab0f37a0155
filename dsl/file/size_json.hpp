// A Dim as JSON: an integer, a symbol's name, or an operation such as ["+", ["*", 2, "n"], 1].
// A size with large parts is ["let", part, part, ..., size], in which ["part", i] stands for an earlier part.
#pragma once
#include "dsl/symbolic/polynomial.hpp"
#include "support/json.hpp"

namespace kerf::dsl {

/// Walks over a size recurse, so readers refuse one whose operations nest deeper than this.
inline constexpr int max_size_height = 2048;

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

}  // namespace kerf::dsl
