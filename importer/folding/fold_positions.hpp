// The part of folding that only moves elements. Every node here has a constant shape.
#pragma once
#include "importer/folding/fold.hpp"

namespace kerf::importer {

std::int64_t count_of(const dsl::Node&);

/// A node's elements seen as rows along one axis.
struct Rows {
  Rows(const dsl::Node&, int axis);
  std::int64_t position(std::int64_t row, std::int64_t i) const {
    return (row / stride * length + i) * stride + row % stride;
  }

  std::int64_t count = 1;
  std::int64_t length;
  std::int64_t stride = 1;
};

/// The result of a view, cat, gather or top-k. Throws a GraphError if a position is no constant.
Elements move_elements(const dsl::Node&, const std::vector<const Elements*>& operands);

}  // namespace kerf::importer
