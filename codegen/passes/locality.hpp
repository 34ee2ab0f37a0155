// Decides whether a stage or a store can take the results that it reads from a group's own
// registers and shared memory, and if so rewrites it in the group's coordinates.
#pragma once
#include "codegen/group.hpp"

namespace kerf::codegen {

/// The longest row, times its narrow channels, that one block keeps in registers.
inline constexpr std::int64_t max_row_elements = 16384;
/// The longest axis that one thread walks alone, where lanes lie across the channels.
inline constexpr std::int64_t max_column_length = 16;
/// The shared memory that a block may spend on selections, and on rows that are read at other positions.
inline constexpr std::int64_t max_row_buffer_bytes = 40 << 10;

Extents extents_around(const Shape&, int axis);
bool fits_row_family(const Extents&);
/// The most that `length` can be in any stage or store of the group.
std::int64_t longest_row(const Group&);
/// The elements of a part's row buffer.
std::int64_t row_buffer_size(const dsl::Node* part);
/// The shared memory that one row of a group needs.
std::int64_t row_buffer_bytes(const Group&);

/// Whether `node` is a part of one of the group's stages, or a fact about its segments.
bool is_provided_by(const Group&, const dsl::Node* node);

/// Adds the stage, if all that it reads of the group is within reach.
bool try_add_stage(ExprPool&, Group&, Stage);
/// Adds the piece's store, if one thread holds all that it reads of the group for each of its elements.
bool try_add_store(ExprPool&, Group&, const Piece&);

/// For a store that `try_add_store` made for each total of a tile group: the piece that makes it for
/// the empty rows or segments, which no tile sees. `identity` gives a part's identity.
std::optional<Piece> empty_totals_piece(ExprPool&, const Group&, const Piece&,
                                        const std::function<const Expr*(const dsl::Node* part)>& identity);

}  // namespace kerf::codegen
