// Scans, reductions and segments on the reference device. `dims` are the node's, evaluated.
#pragma once
#include <functional>

#include "dsl/ir/node.hpp"
#include "runtime/backends/reference/array.hpp"

namespace kerf::runtime {

struct Run {
  std::int64_t start;
  std::int64_t end;
};

/// One run for each segment, clamped to the n elements.
std::vector<Run> runs_of(dsl::SegmentForm, const Array& descriptor, std::int64_t n, const Sizes& dims);

/// `value_of` gives the literals and scalars that the monoid captures.
std::vector<Array> run_collective(const dsl::Node&, const std::vector<Array>& operands, const Sizes& shape,
                                  const Sizes& dims,
                                  const std::function<dsl::Scalar(const dsl::Node*)>& value_of);

Array segment_fact(const dsl::Node&, const Array& descriptor, std::int64_t n, const Sizes& dims);

}  // namespace kerf::runtime
