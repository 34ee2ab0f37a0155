// `cutoff` on the reference device.
#pragma once
#include "runtime/backends/reference/array.hpp"

namespace kerf::runtime {

/// The result has the shape of `targets`, which is that of `x` without `axis`.
Array cutoffs(const Array& x, const Array& weights, const Array& targets, int axis);

}  // namespace kerf::runtime
