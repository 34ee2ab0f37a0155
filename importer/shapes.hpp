// What the operators share: axes, limits on shapes, and a few small views.
#pragma once
#include <span>

#include "importer/model.hpp"
#include "kerf/graph.hpp"

namespace kerf::importer {

/// An axis in [0, rank), from a constant that may count from the end.
int to_axis(const Dim&, int rank);
/// The same for several, none of which may occur twice.
std::vector<int> to_axes(const Shape&, int rank);
/// 0, 1, ..., rank - 1.
std::vector<int> all_axes(int rank);
/// A place between axes, in [0, rank].
int to_boundary(std::int64_t, int rank);

/// Refuses a shape that is past the limits or has a negative size. The DSL multiplies sizes out, so a shape
/// that comes from a model's numbers must pass this first.
Shape checked(const Shape&);
/// Operands that kerf broadcasts as ONNX does these, to a shape that has been checked. kerf stretches only a
/// constant 1, and a slice such as x[:, :1] has the size min(N, 1).
Values broadcastable(Values);

/// The one element of `x`, with rank 0. `role` is what messages call it.
Value as_scalar(const Value& x, std::string_view role);
/// Makes one axis of those in [first, end), which has size 1 if there are none.
Value merge_axes(const Value&, int first, int end);
/// One element is compiled in, and more go to memory.
Value constant_of(Graph, const TensorData&);

}  // namespace kerf::importer
