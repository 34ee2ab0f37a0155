#include "importer/shapes.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/build.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "importer/folding/element.hpp"
#include "importer/limits.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// Repeats an axis whose size is 0 or 1. A broadcast would need it to be 1 even if the result is empty.
Value stretched(const Value& x, int axis, const Dim& size) {
  Shape shape = x.shape();
  const Dim own = std::exchange(shape[axis], size);
  checked(shape);
  return take(require_nonnegative(x, own - min(size, 1), to_string(own) + " == 1"), broadcast_to(0, {size}),
              axis);
}

}  // namespace

int to_axis(const Dim& given, int rank) {
  const std::int64_t axis = given.constant().value_or(rank);
  if (axis < -rank || axis >= rank) fail("there is no axis {} in a shape of rank {}", to_string(given), rank);
  return resolve_axis(static_cast<int>(axis), rank);
}

std::vector<int> to_axes(const Shape& given, int rank) {
  std::vector<int> axes;
  for (const Dim& item : given) {
    const int axis = to_axis(item, rank);
    if (std::ranges::count(axes, axis) > 0) fail("axis {} occurs twice", axis);
    axes.push_back(axis);
  }
  return axes;
}

std::vector<int> all_axes(int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

int to_boundary(std::int64_t given, int rank) { return given == rank ? rank : to_axis(given, rank); }

Shape checked(const Shape& shape) {
  Sizes least;
  least.reserve(shape.size());
  for (const Dim& size : shape)
    least.push_back(size.constant().value_or(std::max<std::int64_t>(range_of(size).low, 0)));
  count_elements(least, "a result");
  std::int64_t terms = 1;
  for (const Dim& size : shape) {
    terms *= std::max<std::int64_t>(std::ssize(terms_of(size)) + (offset_of(size) != 0 ? 1 : 0), 1);
    if (!is_tame(size) || terms > max_size_weight) {
      fail(
          "a result's shape is too large an expression of named sizes; fix the inputs' shapes when "
          "importing");
    }
  }
  return shape;
}

Dim plausible(const Dim& amount) {
  const std::int64_t constant = amount.constant().value_or(0);
  if (constant > max_elements || constant < -max_elements)
    fail("{} is past the limit of 2^40 elements", constant);
  return amount;
}

Value checked_take(const Value& x, const Value& index, int axis) {
  Shape shape = x.shape();
  const Shape index_shape = index.shape();
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  checked(shape);
  return take(x, index, axis);
}

Values checked_split(const Value& x, const Shape& sizes, int axis) {
  Shape total{0};
  for (const Dim& size : sizes) total[0] = checked(total)[0] + plausible(size);
  return split_with_sizes(x, sizes, axis);
}

Values broadcastable(Values operands) {
  // By axis, counted from the end.
  std::map<int, Dim> long_sizes;
  for (const Value& x : operands) {
    for (int axis = -x.rank(); axis < 0; ++axis) {
      if (!proves_at_most(x.size(axis), 1)) long_sizes.emplace(axis, x.size(axis));
    }
  }
  for (Value& x : operands) {
    for (const auto& [axis, size] : long_sizes) {
      if (axis >= -x.rank() && !x.size(axis).constant() && proves_at_most(x.size(axis), 1))
        x = stretched(x, x.rank() + axis, size);
    }
  }
  checked(broadcast_shape(operands));
  return operands;
}

Value with_rank(const Value& x, int least, int most, std::string_view role) {
  if (x.rank() >= least && x.rank() <= most) return x;
  fail("its {} has the shape {}, but must have rank {}{}", role, to_string(x.shape()), least,
       most == least      ? ""
       : most == max_rank ? " or more"
                          : fmt::format(" to {}", most));
}

std::int64_t fixed_size(const Dim& size, std::string_view role) {
  if (!size.constant())
    fail("its {} is {}, but must be a constant; fix the inputs' shapes when importing", role,
         to_string(size));
  return *size.constant();
}

Shape sizes_from(const Value& x, int first) {
  const Shape shape = x.shape();
  return {shape.begin() + first, shape.end()};
}

Shape joined_shapes(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Value with_shape(Value x, const Shape& shape, std::string_view role) {
  if (!std::ranges::equal(x.shape(), shape, may_equal))
    fail("its {} has the shape {}, but must have {}", role, to_string(x.shape()), to_string(shape));
  for (int axis = 0; axis < x.rank(); ++axis) x = conform(x, axis, shape[axis]);
  return x;
}

Value counting_along(const Dim& count, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = count;
  return reshape(require_valid_shape(index_along(checked({count}), 0)), shape);
}

Value diagonal_numbers(const Dim& rows, const Dim& columns) {
  return counting_along(columns, 1, 2) - counting_along(rows, 0, 2);
}

Value extended_position(const Value& positions, const Value& coordinate, const Dim& length) {
  const Value is_inside = (positions >= 0) & (coordinate >= 0) & (coordinate < as_value(length));
  return where(is_inside, positions * as_value(length) + coordinate, -1);
}

Value along_axis(const Value& list, const Value& x, int axis, std::string_view role) {
  Shape shape(x.rank(), 1);
  shape[axis] = x.size(axis);
  return reshape(with_shape(list, {shape[axis]}, role), shape);
}

Value split_axis(const Value& x, int axis, const Dim& outer) {
  Shape shape = x.shape();
  const Dim length = shape[axis];
  shape[axis] = length / outer;
  shape.insert(shape.begin() + axis, outer);
  const std::string condition = fmt::format("{} to be a multiple of {}", to_string(length), to_string(outer));
  return reshape(require_zero(x, length % outer, condition), shape);
}

Value as_scalar(const Value& x, std::string_view role) {
  if (product(x.shape()) != 1)
    fail("its {} must be one number, but has the shape {}", role, to_string(x.shape()));
  return reshape(x, {});
}

Value merge_axes(const Value& x, int first, int end) {
  Shape shape = x.shape();
  const Dim length = product(std::span(shape).subspan(first, end - first));
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + end), length);
  return reshape(x, shape);
}

Value constant_of(Graph graph, const TensorData& tensor) {
  const Shape shape(tensor.shape.begin(), tensor.shape.end());
  const std::size_t count = tensor.bytes.size() / size_of(tensor.dtype);
  // A literal cannot be the infinity of an 8-bit float.
  if (count != 1 || is_fp8(tensor.dtype))
    return graph.constant(tensor.bytes.data(), count, tensor.dtype, shape);
  return broadcast_to(literal(load(tensor.bytes.data(), tensor.dtype), tensor.dtype), shape);
}

}  // namespace kerf::importer
