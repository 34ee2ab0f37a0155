// Turns a pull around: given where each element of a box reads, finds the element that reads a
// given place. This is what lets a thread that holds a result store it through any view or cat.
#pragma once
#include "codegen/ir/symbols.hpp"

namespace kerf::codegen {

struct Equation {
  /// In terms of the box's axis symbols.
  Dim read;
  Dim place;
};

struct Inverse {
  /// Each axis in terms of the places. Empty for one that no equation mentions.
  std::vector<std::optional<Dim>> axes;
  /// Holds at the places that are read at all.
  Guard guard;
};

/// Fails unless each equation is affine, gives distinct places to distinct elements, and has its own axes.
std::optional<Inverse> invert(const Shape& box, const std::vector<Equation>&);

}  // namespace kerf::codegen
