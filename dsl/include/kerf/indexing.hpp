// Ops whose positions come from data. An index of -1 reads 0 and writes nothing. Any other index outside its
// axis is a DataError.
#pragma once
#include "kerf/segments.hpp"

namespace KERF_API kerf {

/// PyTorch's gather, with an index that broadcasts over the other axes.
Value gather(const Value&, const Value& index, int axis, Where = Where::here());
/// NumPy's take: the index's axes replace `axis`.
Value take(const Value&, const Value& index, int axis, Where = Where::here());

enum class Combine { assign, add, max, min };

struct Scatter {
  Combine combine = Combine::assign;
  /// A promise that no index but -1 repeats, which buys plain stores. Host devices and checked runs verify
  /// it.
  bool unique = false;
};

/// The mirror of `gather`. The index broadcasts over the other axes, never along `axis`. Of repeated indices
/// the last wins an assignment, and sums are taken in a fixed order, so the bits never vary.
Value scatter(const Value& base, const Value& index, const Value& source, int axis, Scatter = {},
              Where = Where::here());
/// The mirror of `take`.
Value put(const Value& base, const Value& index, const Value& source, int axis, Scatter = {},
          Where = Where::here());
/// `scatter` with `Combine::add`.
Value scatter_add(const Value& base, const Value& index, const Value& source, int axis,
                  Where = Where::here());

struct Buckets {
  /// i32 [n]: how many earlier ids are equal to this one; -1 for an id of -1.
  Value rank;
  /// i32 [bins].
  Value counts;
};

Buckets bucket(const Value& ids, const Dim& bins, Where = Where::here());

/// [n, ...] to [count, length, ...]. Longer segments are cut short.
Value to_padded(const Value&, const Segments&, const Dim& length, const Value& fill = 0,
                Where = Where::here());
/// [count, length, ...] to [n, ...]. Elements that the padded form lacks are 0.
Value from_padded(const Value&, const Segments&, const Dim& n, Where = Where::here());

}  // namespace KERF_API kerf
