// The loop family: a team owns a row or segment of any length, and walks along it in steps, once for each
// stage that needs a total of the one before. The caches serve the later passes.
#pragma once
#include "codegen/families/family.hpp"

namespace kerf::codegen {

const Family& loop_family();

Routine emit_row_loop(Arguments&, const ScheduledGroup&);

/// The slices into which teams cut the channels.
Dim channel_slices(const Group&, const Layout&);

}  // namespace kerf::codegen
