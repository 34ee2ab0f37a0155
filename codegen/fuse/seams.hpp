// Whether a value is better stored whole than in the pieces that its cats cut it into.
#pragma once
#include "codegen/ir/context.hpp"
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

/// A pad of three axes has seven.
inline constexpr std::size_t max_joined_pieces = 8;

/// Seams that fall within vectors would leave each piece to store single elements. A few such pieces are
/// faster as one, whose threads load single elements, from whichever operand, but store vectors.
bool has_bad_seams(const Context&, const dsl::Node&, const std::vector<Piece>&);

/// Whether the group makes all the choices between operands that the whole would make. Its pieces would load
/// and compute again what the group holds.
bool chooses_as_group(ExprPool&, Group, const Piece& whole);

/// In the whole, each element computes what all the pieces do.
bool is_cheap_as_whole(const ExprPool&, const std::vector<Piece>&, const Piece& whole);

}  // namespace kerf::codegen
