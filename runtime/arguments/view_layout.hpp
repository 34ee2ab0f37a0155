// What the copies of a View share.
#pragma once
#include <optional>

#include "kerf/tensor.hpp"

namespace kerf::runtime {

/// It is worked out once, when the view is made, so that a run need not walk the axes again.
struct ViewLayout {
  Sizes shape;
  Sizes strides;
  bool is_empty = false;
  /// Row-major, but for the strides of axes of size 1.
  bool is_dense = true;
  /// The first and last byte of any element, counted from the view's address.
  std::int64_t first_byte = 0;
  std::int64_t last_byte = 0;
  /// The `Backend::ordinal` of the only devices that can reach the memory, where that is known.
  std::optional<int> ordinal = {};
  /// Set in the view of a Tensor, which it keeps alive.
  std::shared_ptr<const Allocation> owner = {};
};

}  // namespace kerf::runtime
