// The scatters that change an updated input where it lies.
#pragma once
#include "dsl/ir/node.hpp"

namespace kerf::codegen {

inline bool is_in_place(const dsl::Node& node) { return node.op == dsl::Op::overwrite && node.index >= 0; }

/// What such a scatter changes: the input, or the scatter before it.
const dsl::Node* changed_by(const dsl::Node& scatter);

/// What of its index and source must be in memory before it starts, being made from that input. Nothing for
/// any other node.
dsl::Nodes staged_operands(const dsl::Node&);

}  // namespace kerf::codegen
