// Scans, reductions and segments on the reference device. `dims` are the node's, evaluated.
#pragma once
#include <functional>

#include "dsl/ir/node.hpp"
#include "runtime/backends/reference/array.hpp"

namespace kerf::runtime {

/// `value_of` gives the literals and scalars that the monoid captures.
std::vector<Array> run_collective(const dsl::Node&, const std::vector<Array>& operands, const Sizes& shape,
                                  const Sizes& dims,
                                  const std::function<dsl::Scalar(const dsl::Node*)>& value_of);

Array segment_fact(const dsl::Node&, const Array& descriptor, std::int64_t n, const Sizes& dims);

}  // namespace kerf::runtime
