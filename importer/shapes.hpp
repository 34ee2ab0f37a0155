// What the operators share: axes, limits on shapes, and a few small views.
#pragma once
#include <span>

#include "dsl/symbolic/polynomial.hpp"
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
/// An index or amount that an axis of some tensor could have.
Dim plausible(const Dim&);
/// kerf's `take` and `split_with_sizes`, for sizes that come from a model.
Value checked_take(const Value&, const Value& index, int axis);
Values checked_split(const Value&, const Shape& sizes, int axis);
/// Operands that kerf broadcasts as ONNX does these, to a shape that has been checked. kerf stretches only a
/// constant 1, and a slice such as x[:, :1] has the size min(N, 1).
Values broadcastable(Values);

/// Refuses an operand whose rank is not from `least` to `most`. `role` is what messages call it.
Value with_rank(const Value&, int least, int most, std::string_view role);
/// A size that must be a constant.
std::int64_t fixed_size(const Dim&, std::string_view role);
/// The sizes from axis `first` on.
Shape sizes_from(const Value&, int first);
Shape joined_shapes(Shape first, const Shape& second);
/// `x` under `shape`, on the condition that it has that shape.
Value with_shape(Value x, const Shape& shape, std::string_view role);
/// 0, 1, ... as i64 along one axis of a tensor of this rank, with size 1 on the others.
Value counting_along(const Dim& count, int axis, int rank);
/// For each element of a matrix, its column less its row.
Value diagonal_numbers(const Dim& rows, const Dim& columns);
/// Adds an inner axis to row-major positions. One that is -1, or whose coordinate is outside the axis, is -1.
Value extended_position(const Value& positions, const Value& coordinate, const Dim& length);
/// A list of `x.size(axis)` numbers, shaped to broadcast along that axis of `x`.
Value along_axis(const Value& list, const Value& x, int axis, std::string_view role);
/// Makes two axes of one, of which the first has the size `outer`.
Value split_axis(const Value&, int axis, const Dim& outer);

/// The one element of `x`, with rank 0. `role` is what messages call it.
Value as_scalar(const Value& x, std::string_view role);
/// Makes one axis of those in [first, end), which has size 1 if there are none.
Value merge_axes(const Value&, int first, int end);
/// One element is compiled in, and more go to memory.
Value constant_of(Graph, const TensorData&);

}  // namespace kerf::importer
