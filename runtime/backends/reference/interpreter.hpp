// The reference device: the unsimplified graph, node by node, in plain loops.
//
// It shares nothing with codegen, which makes it the oracle of the tests. It holds 16-bit floats as
// f32, as a fully fused kernel would, and accumulates in double.
#pragma once
#include "runtime/arguments/signature.hpp"

namespace kerf::runtime {

void interpret(const dsl::GraphData&, const Resolved&);

}  // namespace kerf::runtime
