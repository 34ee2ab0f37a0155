// Checks ops against their loops, along a dense axis or within segments.
#pragma once
#include "harness/axis_ops.hpp"
#include "harness/ragged.hpp"

namespace kerf::test {

/// Every device, compiled with these options; or, with none, the reference alone.
using Target = std::optional<Options>;
inline const Target reference_only = std::nullopt;

/// One program runs all the shapes: an axis on which they differ is a named size.
void check_dense(const AxisOps&, const std::vector<Sizes>& shapes, int axis, const Target&,
                 Where = Where::here());

struct RaggedShape {
  Form form;
  /// The axes after the first.
  Sizes channels = {};
  DType descriptor_type = i32;
  std::int64_t longest = 1500;
};

/// On `assorted_segments`, with NaN in the gaps. Ops that need a count are left out if the form has none.
void check_ragged(const AxisOps&, const RaggedShape&, const Target&, Where = Where::here());

}  // namespace kerf::test
