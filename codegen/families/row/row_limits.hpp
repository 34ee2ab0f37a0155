// What one block can hold of a row, in registers and in shared memory.
#pragma once
#include "codegen/ir/group.hpp"
#include "codegen/request.hpp"

namespace kerf::codegen {

/// The longest row, times its narrow channels, that one block keeps in registers.
inline constexpr std::int64_t max_row_elements = 16384;
/// The longest axis that one thread walks alone, where lanes lie across the channels.
inline constexpr std::int64_t max_column_length = 32;
/// The longest such axis that a team holds.
inline constexpr std::int64_t max_shared_column_length = 2048;
/// The longest row of which a block holds a sector's worth side by side, where memory runs across the rows.
inline constexpr std::int64_t max_crossed_length = 1024;
/// The longest part of a row that one warp reduces by itself.
inline constexpr std::int64_t max_subrow_length = 256;
/// The shared memory that a block may spend on selections, and on rows that are read at other positions.
inline constexpr std::int64_t max_row_buffer_bytes = 40 << 10;

bool fits_row_family(const Extents&);
/// Whether a collective reduces equal parts of these rows, such that a warp can do it within its registers.
bool is_subrow_of(const Extents& rows, const dsl::Node& collective, std::int64_t longest = max_subrow_length);
/// The most that `length` can be in any stage or store of the group.
std::int64_t longest_row(const Group&);
/// 0 if no stage reduces subrows.
std::int64_t longest_subrow(const Group&);
/// The elements of a part's row buffer.
std::int64_t row_buffer_size(const dsl::Node* part);
/// The shared memory that one row of a group needs, with buffers for `more` parts too.
std::int64_t row_buffer_bytes(const Group&, const dsl::Nodes& more = {});

/// How many rows a layout is made for. One that must not depend on the batch takes them to be many.
std::int64_t planned_rows(const Request&, const Group&);

}  // namespace kerf::codegen
