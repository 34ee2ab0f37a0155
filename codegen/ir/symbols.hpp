// The index symbols that codegen uses, by slot.
#pragma once
#include <vector>

#include "dsl/symbolic/polynomial.hpp"

namespace kerf::codegen {

using Indices = std::vector<Dim>;
/// Holds where every entry is nonnegative.
using Guard = std::vector<Dim>;

namespace slot {
// The axes of a view or a piece come first. Then a group's coordinates:
inline constexpr int row = 32;
inline constexpr int position = 33;
inline constexpr int channel = 34;
// The unrolled loops of one thread, over its runs, the elements of a run, and its channels:
inline constexpr int run = 40;
inline constexpr int element = 41;
inline constexpr int lane_channel = 42;
/// Variables that a family declares for its own layout.
inline constexpr int first_variable = 48;
/// Indices that come from data: this plus the number of the expression that gives them.
inline constexpr int first_dynamic = 64;
}  // namespace slot

inline bool is_loop_counter(const dsl::Atom& atom) {
  return atom.kind == dsl::AtomKind::index && atom.slot >= slot::run && atom.slot <= slot::lane_channel;
}

/// The terms that unrolling makes constants. Kept apart from the rest, they cost no instruction.
inline Dim unrolled_part(const Dim& x) {
  Dim part = 0;
  for (const dsl::Term& term : dsl::terms_of(x)) {
    if (term.factors.size() == 1 && is_loop_counter(*term.factors[0])) part = part + dsl::from_term(term);
  }
  return part;
}

/// For an expression of sizes alone.
inline bool uses_size(const Dim& x, int slot) {
  bool found = false;
  dsl::for_each_symbol(x, [&](const dsl::Atom& atom) { found |= atom.slot == slot; });
  return found;
}

/// One symbol for each axis of `shape`.
inline Indices axis_symbols(const Shape& shape) {
  Indices symbols;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    symbols.push_back(dsl::index_symbol(axis, "i" + std::to_string(axis), shape[axis]));
  }
  return symbols;
}

inline dsl::Replacement replace_axes(Indices values) {
  return [values = std::move(values)](const dsl::Atom& atom) {
    const bool is_axis = atom.kind == dsl::AtomKind::index && atom.slot < std::ssize(values);
    return is_axis ? std::optional(values[atom.slot]) : std::nullopt;
  };
}

inline Indices substitute_all(Indices indices, const dsl::Replacement& replace) {
  for (Dim& index : indices) index = dsl::substitute_indices(index, replace);
  return indices;
}

inline Dim row_symbol(const Dim& rows) { return dsl::index_symbol(slot::row, "row", rows); }
inline Dim position_symbol(const Dim& length) {
  return dsl::index_symbol(slot::position, "position", length);
}
inline Dim channel_symbol(const Dim& channels) {
  return dsl::index_symbol(slot::channel, "channel", channels);
}

}  // namespace kerf::codegen
