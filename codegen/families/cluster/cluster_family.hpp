// The cluster family: up to eight blocks keep one long row in their registers, and exchange its totals and
// carries through each other's shared memory.
#pragma once
#include "codegen/families/family.hpp"

namespace kerf::codegen {

const Family& cluster_family();

}  // namespace kerf::codegen
