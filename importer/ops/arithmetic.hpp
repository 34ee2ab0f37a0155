// Arithmetic in which ONNX differs from kerf, and which more than one family of operators needs.
#pragma once
#include "kerf/pointwise.hpp"

namespace kerf::importer {

/// ONNX's Div: the quotient of integers is an integer, rounded toward zero.
inline Value quotient(const Value& a, const Value& b) {
  if (is_float(a.dtype())) return a / b;
  // In this form it folds to a plain a / b where both are known to be nonnegative.
  return floor_div(a, b) + cast(((a < 0) != (b < 0)) & (remainder(a, b) != 0), a.dtype());
}

}  // namespace kerf::importer
