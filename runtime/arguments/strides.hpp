// Questions about the shapes and strides of real tensors.
#pragma once
#include "kerf/tensor.hpp"

namespace kerf::runtime {

/// Throws an ArgumentError for a negative size, or more elements than 64-bit byte counts allow.
std::int64_t element_count(const Sizes& shape);
Sizes dense_strides(const Sizes& shape);
std::string shape_text(const Sizes& shape);

/// The bytes from `first` up to `last` hold all of a view's elements.
struct ByteRange {
  std::intptr_t first;
  std::intptr_t last;
};
ByteRange byte_range(const View&);

/// Exact, but for layouts so tangled that the search gives up and says true. The views are not empty.
bool overlaps_itself(const View&);
bool overlap(const View&, const View&);

}  // namespace kerf::runtime
