// Ops whose positions come from data. An index of -1 reads 0 and writes nothing. Any other index outside its
// axis is a DataError.
#pragma once
#include "kerf/segments.hpp"

namespace KERF_API kerf {

/// PyTorch's gather, with an index that broadcasts over the other axes.
Value gather(const Value&, const Value& index, int axis, Where = Where::here());
/// NumPy's take: the index's axes replace `axis`.
Value take(const Value&, const Value& index, int axis, Where = Where::here());
/// The adjoint of `gather`. Floats that meet at one index are added in no fixed order.
Value scatter_add(const Value& base, const Value& index, const Value& source, int axis,
                  Where = Where::here());

/// [n, ...] to [count, length, ...]. Longer segments are cut short.
Value to_padded(const Value&, const Segments&, const Dim& length, const Value& fill = 0,
                Where = Where::here());
/// [count, length, ...] to [n, ...]. Elements that the padded form lacks are 0.
Value from_padded(const Value&, const Segments&, const Dim& n, Where = Where::here());

}  // namespace KERF_API kerf
