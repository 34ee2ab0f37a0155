// Top-k on the reference device.
#pragma once
#include "dsl/ir/node.hpp"
#include "runtime/backends/reference/collectives.hpp"

namespace kerf::runtime {

/// The result, of this shape, of a `top_k` node on `x`.
Array best_indices(const dsl::Node&, const Array& x, const Sizes& shape);
/// The result of a ragged `top_k`.
Array best_rows(const dsl::Node&, const Array& x, const std::vector<Run>& segments, const Sizes& shape);
/// The result of a `search`.
Array search_places(const dsl::Node&, const std::vector<Array>& operands);

}  // namespace kerf::runtime
