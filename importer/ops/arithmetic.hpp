// Arithmetic that more than one family of operators needs.
#pragma once
#include "importer/site.hpp"
#include "kerf/pointwise.hpp"

namespace kerf::importer {

/// ONNX's Div: the quotient of integers is an integer, rounded toward zero.
Value quotient(const Value& a, const Value& b);

/// A 16-bit float as f32, so that no step of an operator that has several is rounded. Other values stay.
Value widened(const Value&);

/// ONNX's Cast. Unless the node's `saturate` holds, what is too large for an 8-bit float is infinite or NaN.
Value onnx_cast(const Site&, const Value&, DType);

/// A reduction along one axis, which it drops.
using Along = Value (*)(const Value&, int axis);
Value total(const Value&, int axis);
Value average(const Value&, int axis);
Value greatest(const Value&, int axis);
Value least(const Value&, int axis);
/// In kerf's products 0 times infinity is 0, and in ONNX's it is NaN. The bounds are those of the factors'
/// magnitudes. A plain product would instead turn a zero into NaN wherever a partial product overflows.
Value with_nan(const Value& product, const Value& least, const Value& greatest);
/// ONNX's product of rows or segments.
Value product_along(const Value&, const Axis&);
/// The reduction over any number of axes, which stay with size 1. Over none, it reduces each element by
/// itself.
Value over_axes(Along, const Value&, const std::vector<int>& axes);
/// `x` without these axes, which have size 1.
Value without_axes(const Value& x, const std::vector<int>& axes);

/// A log-softmax that keeps the digits of a result near 0, such as the loss of a confident classifier.
Value precise_log_softmax(const Value&, const Axis&, Where = Where::here());

/// The p-norm over these axes, which stay with size 1.
Value norm(const Value&, const std::vector<int>& axes, std::int64_t p);

/// The sums of a * b over these axes, which stay with size 1, in the dtype of `widened(a)`.
Value contract(const Site&, const Value& a, const Value& b, const std::vector<int>& axes);
/// NumPy's matmul, in that dtype too.
Value matrix_product(const Site&, const Value& a, const Value& b);

}  // namespace kerf::importer
