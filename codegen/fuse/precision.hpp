// Finds the values whose last digits nobody can see, which may so be computed in cheaper ways.
#pragma once
#include "codegen/fuse/materialise.hpp"

namespace kerf::codegen {

/// The nodes whose results reach the outputs only through floats, and end there in 16 bits or fewer.
NodeSet find_rough_nodes(const dsl::GraphData&);

}  // namespace kerf::codegen
