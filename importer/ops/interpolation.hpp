// Reading between the elements of an axis, for Resize and GridSample.
#pragma once
#include <vector>

#include "kerf/value.hpp"

namespace kerf::importer {

/// An element near a coordinate, and its share. The index may lie outside the axis.
struct Tap {
  Value index;
  Value weight;
};
using Taps = std::vector<Tap>;

struct Filter {
  /// Linear otherwise.
  bool is_cubic = false;
  /// The parameter `a` of Keys' cubic.
  double sharpness = -0.75;
  /// By how much the filter is widened, against aliasing. Its weights then add up to about as much.
  double width = 1;
};

/// All the elements that the filter covers around each coordinate, with weights of this dtype.
Taps taps_around(const Value& coordinate, const Filter&, DType);

/// The dtype in which elements of this one are interpolated.
DType blending_type(DType);
/// The way back. Integers round and saturate.
Value blended_as(const Value&, DType);

}  // namespace kerf::importer
