// A `rearrange` is a gather where it pulls its elements, and a `place` where it pushes them. Pushing lets the
// kernel that computes the elements, or their places, store them where they belong.
#pragma once
#include "dsl/ir/graph_data.hpp"
#include "kerf/value.hpp"

namespace kerf::codegen {

dsl::GraphRef lower_moves(const dsl::GraphData&);

/// The positions [n] at which `mask` holds, and then n, as n + 1 entries.
Value positions_where(const Value& mask);

}  // namespace kerf::codegen
