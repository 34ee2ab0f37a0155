#include "importer/shapes.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/ops/build.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "importer/element.hpp"
#include "importer/limits.hpp"
#include "kerf/indexing.hpp"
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
  if (count != 1) return graph.constant(tensor.bytes.data(), count, tensor.dtype, shape);
  return broadcast_to(literal(load(tensor.bytes.data(), tensor.dtype), tensor.dtype), shape);
}

}  // namespace kerf::importer
