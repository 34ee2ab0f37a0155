// One element of a tensor that is known while the graph is built, and the pointwise functions on it.
#pragma once
#include <span>

#include "dsl/ir/node.hpp"

namespace kerf::importer {

/// A constant `value` holds the bits of a Scalar. Any other is an expression of named sizes, which for a
/// float dtype stands for value / divisor, so that ceil(float(N) / 4) can become a size again.
struct Element {
  Dim value = 0;
  std::int64_t divisor = 1;
};

/// The result of a pointwise node. Throws a GraphError if it is no expression of sizes.
Element apply_pointwise(const dsl::Node&, std::span<const Element> operands);

/// Whether arithmetic on this size stays quick and far from overflow.
bool is_tame(const Dim&);

}  // namespace kerf::importer
