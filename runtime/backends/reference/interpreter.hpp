// The reference device: the unsimplified graph, node by node, in plain loops.
//
// It shares nothing with codegen, which makes it the oracle of the tests. It holds 16-bit floats as
// f32, as a fully fused kernel would, and accumulates in double.
#pragma once
#include "dsl/ops/data_checks.hpp"
#include "runtime/arguments/signature.hpp"

namespace kerf::runtime {

/// Gives what the graph's checks find first.
std::optional<dsl::Finding> interpret(const dsl::GraphData&, const Resolved&);

}  // namespace kerf::runtime
