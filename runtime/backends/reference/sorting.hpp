// Top-k on the reference device.
#pragma once
#include "dsl/ir/node.hpp"
#include "runtime/backends/reference/array.hpp"

namespace kerf::runtime {

/// The result, of this shape, of a `top_k` node on `x`.
Array best_indices(const dsl::Node&, const Array& x, const Sizes& shape);

}  // namespace kerf::runtime
