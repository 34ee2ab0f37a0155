// How many tiles a group has, and what they pass on to each other.
#pragma once
#include "codegen/schedule/schedule.hpp"

namespace kerf::codegen {

/// The grid of a tile group, and its carry states in 64-bit words: the ticket, then each batch's tree.
struct Tiling {
  Dim positions;
  Dim tiles;
  Dim slices;
  /// False if no run has more than one tile along the axis, or nothing is carried.
  bool carries;
  Dim nodes_per_slice;
  std::vector<Dim> tree_offsets;
  Dim carry_words;
};
Tiling make_tiling(const Group&, const Layout&);

}  // namespace kerf::codegen
