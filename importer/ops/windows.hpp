// The windows that pools and convolutions slide over the axes of [batch, channels, ...] from 2 on.
#pragma once
#include "importer/site.hpp"

namespace kerf::importer {

/// Where each of the K elements of each window lies. Both have the shape [K, the result's sizes from axis 2
/// on].
struct Windows {
  /// Counts through the axes in row-major order, and is -1 in the padding.
  Value positions;
  /// False where `ceil_mode` lets a last window reach past the padding.
  Value is_padded;

  /// The elements, as [batch, channels, K, ...], with 0 for the padding.
  Value read(const Value& x) const;
};

/// By the attributes `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`.
Windows sliding_windows(const Site&, const Value& x, const Shape& kernel);
/// For each result of a transposed convolution, the elements whose windows would cover it.
Windows transposed_windows(const Site&, const Value& x, const Shape& kernel);

}  // namespace kerf::importer
