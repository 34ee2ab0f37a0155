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
    if (node.by_index) std::sort(order.begin(), order.begin() + shape[axis]);
    for (std::int64_t i = 0; i < shape[axis]; ++i)
      store(at[1] + i * result.strides[axis], node.dtype, Scalar::of_integer(order[i]));
  });
  return result;
}

Array best_rows(const Node& node, const Array& x, const std::vector<Run>& segments, const Sizes& shape) {
  Array result = Array::zeros(node.dtype, shape);
  if (result.size() == 0) return result;
  for (std::int64_t i = 0; i < result.size(); ++i) result.set(i, Scalar::of_integer(-1));
  const std::int64_t k = node.takes_k_of_segments() ? shape[0] / std::ssize(segments) : x.shape[0];
  for (std::int64_t number = 0; const auto& [start, end] : segments) {
    const Array segment = x.narrow(0, start, end - start);
    Sizes taken = segment.shape;
    taken[0] = std::min(taken[0], k);
    const Array order = best_indices(node, segment, taken);
    const std::int64_t first = node.takes_k_of_segments() ? number++ * k : start;
    for (std::int64_t i = 0; i < order.size(); ++i)
      result.set(first * (result.size() / shape[0]) + i, Scalar::of_integer(start + order.get(i).integer()));
  }
  return result;
}

Array search_places(const Node& node, const std::vector<Array>& operands) {
  const Array& keys = operands[0];
  const Array& queries = operands[1];
  const bool has_ranges = operands.size() == 4;
  const std::int64_t length = keys.shape.back();
  Array result = Array::zeros(i64, queries.shape);
  std::vector<Array> arrays = operands;
  // The start of each query's row.
  arrays[0].shape = queries.shape;
  arrays[0].strides.assign(queries.shape.size(), 0);
  for (std::size_t axis = 0; axis + 1 < keys.shape.size(); ++axis)
    arrays[0].strides[axis] = keys.shape[axis] == 1 ? 0 : keys.strides[axis];
  arrays.push_back(result);
  for_each_element(arrays, [&](const std::vector<std::byte*>& at) {
    const Scalar query = load(at[1], queries.dtype);
    std::int64_t low = has_ranges ? std::max<std::int64_t>(load(at[2], i64).integer(), 0) : 0;
    for (std::int64_t high = has_ranges ? std::min(load(at[3], i64).integer(), length) : length;
         low < high;) {
      const std::int64_t middle = std::midpoint(low, high);
      const Scalar key = load(at[0] + middle * keys.strides.back(), keys.dtype);
      if (node.largest ? !is_below(query, key, keys.dtype) : is_below(key, query, keys.dtype)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    store(at.back(), i64, Scalar::of_integer(low));
  });
  return result;
}

}  // namespace kerf::runtime
