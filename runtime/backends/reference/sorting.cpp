#include "runtime/backends/reference/sorting.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kerf::runtime {
using namespace dsl;
namespace {

bool is_below(Scalar a, Scalar b, DType type) {
  if (!is_float(type)) return a.integer() < b.integer();
  return a.real() < b.real() || (std::isnan(b.real()) && !std::isnan(a.real()));
}

}  // namespace

Array best_indices(const Node& node, const Array& x, const Sizes& shape) {
  Array result = Array::zeros(node.dtype, shape);
  if (result.size() == 0) return result;
  const DType type = node.operands[0]->dtype;
  const int axis = node.axis;
  std::vector<Scalar> line(x.shape[axis]);
  Sizes order(line.size());
  for_each_element({x.narrow(axis, 0, 1), result.narrow(axis, 0, 1)}, [&](const std::vector<std::byte*>& at) {
    for (std::int64_t i = 0; i < x.shape[axis]; ++i) line[i] = load(at[0] + i * x.strides[axis], x.dtype);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) {
      return node.largest ? is_below(line[b], line[a], type) : is_below(line[a], line[b], type);
    });
    for (std::int64_t i = 0; i < shape[axis]; ++i)
      store(at[1] + i * result.strides[axis], node.dtype, Scalar::of_integer(order[i]));
  });
  return result;
}

}  // namespace kerf::runtime
