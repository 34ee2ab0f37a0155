// The row family: a team of threads keeps a whole row in registers through all of its stages. Where the axis
// is not the innermost, lanes lie across the channels.
#pragma once
#include "codegen/families/family.hpp"

namespace kerf::codegen {

const Family& row_family();

/// The routine of a group whose rows stay in registers, in one block or in a cluster.
Routine emit_row(Arguments&, const ScheduledGroup&);

/// Whether rows that start anywhere within a vector should still move whole, aligned ones.
bool should_peel(const Request&, const Group&, int elements);

}  // namespace kerf::codegen
