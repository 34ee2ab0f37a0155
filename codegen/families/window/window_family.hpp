// The window family: a team holds many short segments at once, whole, in its registers. No lane waits for a
// longer segment than its own, and every stage reads its operands once.
#pragma once
#include "codegen/families/family.hpp"

namespace kerf::codegen {

const Family& window_family();

/// The routine for the segments that fit a window.
Routine emit_windows(Arguments&, const ScheduledGroup&);

}  // namespace kerf::codegen
