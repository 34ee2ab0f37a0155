// Which operand of a cat an index falls in, and where to cut a box so that each part has an answer.
//
// A simplified cat keeps its operands' starts, and its end, in `dims`.
#pragma once
#include "codegen/ir/symbols.hpp"
#include "dsl/ir/node.hpp"

namespace kerf::codegen {

/// The operands, from `first` to `last`, that the index may fall in.
struct OperandRange {
  std::size_t first;
  std::size_t last;
};
OperandRange locate(const dsl::Node& cat, const Dim& index);

struct Cuts {
  int axis;
  /// Ascending, from 0 to the box's extent, with at least one point between.
  std::vector<Dim> points;
};
/// `index` is in terms of the axis symbols of `box`.
std::optional<Cuts> find_cuts(const dsl::Node& cat, const Dim& index, const Shape& box);

}  // namespace kerf::codegen
