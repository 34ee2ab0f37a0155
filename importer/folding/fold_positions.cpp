#include "importer/folding/fold_positions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dsl/ir/scalar.hpp"
#include "dsl/symbolic/polynomial.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

std::int64_t fixed(const Dim& position) {
  if (const auto constant = position.constant()) return *constant;
  throw GraphError("it picks or sorts elements by a named size");
}

/// Reads a permutation or a broadcast, given how far the operand's position moves with each axis.
Elements strided(const Node& node, const Elements& source) {
  const Node& operand = *node.operands[0];
  std::vector<std::int64_t> strides(node.rank(), 0);
  for (int axis = 0; axis < node.rank(); ++axis) {
    const auto own = static_cast<int>(node.op == Op::permute ? fixed(node.dims[axis])
                                                             : axis - node.rank() + operand.rank());
    if (own >= 0 && operand.shape[own] != 1) strides[axis] = Rows(operand, own).stride;
  }
  Elements result(count_of(node));
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    std::int64_t position = 0;
    for (std::int64_t axis = node.rank() - 1, rest = i; axis >= 0; rest /= fixed(node.shape[axis--]))
      position += rest % fixed(node.shape[axis]) * strides[axis];
    result[i] = source[position];
  }
  return result;
}

/// Element i of each row is the element of the operand's row that `pick` names, given i and its position.
template <class Pick>
Elements picked(const Node& node, const Elements& source, const Pick& pick) {
  const Rows from(*node.operands[0], node.axis);
  Rows to = from;
  to.length = count_of(node) / from.count;
  Elements result(count_of(node));
  for (std::int64_t row = 0; row < to.count; ++row) {
    for (std::int64_t i = 0; i < to.length; ++i) {
      const std::int64_t index = pick(i, to.position(row, i));
      if (index == -1) continue;  // No element, which reads 0.
      if (index < 0 || index >= from.length) throw GraphError("it gathers an element that is out of range");
      result[to.position(row, i)] = source[from.position(row, index)];
    }
  }
  return result;
}

Elements joined(const Node& node, const std::vector<const Elements*>& parts) {
  Elements result(count_of(node));
  const Rows to(node, node.axis);
  std::int64_t start = 0;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const Rows from(*node.operands[part], node.axis);
    for (std::int64_t i = 0; i < from.length; ++i, ++start) {
      for (std::int64_t row = 0; row < from.count; ++row)
        result[to.position(row, start)] = (*parts[part])[from.position(row, i)];
    }
  }
  return result;
}

/// The order of `topk`, in which NaN is largest.
bool is_less(const Element& a, const Element& b, DType type) {
  const Scalar x = Scalar::of_integer(fixed(a.value));
  const Scalar y = Scalar::of_integer(fixed(b.value));
  if (!is_float(type)) return x.integer() < y.integer();
  return x.real() < y.real() || (std::isnan(y.real()) && !std::isnan(x.real()));
}

Elements winners(const Node& node, const Elements& source) {
  const Rows from(*node.operands[0], node.axis);
  const Rows to(node, node.axis);
  const bool largest = node.largest;
  Elements result(count_of(node));
  std::vector<std::int64_t> order(from.length);
  for (std::int64_t row = 0; row < to.count; ++row) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) {
      return is_less(source[from.position(row, largest ? b : a)], source[from.position(row, largest ? a : b)],
                     node.operands[0]->dtype);
    });
    for (std::int64_t i = 0; i < to.length; ++i) result[to.position(row, i)].value = order[i];
  }
  return result;
}

}  // namespace

std::int64_t count_of(const Node& node) { return fixed(product(node.shape)); }

Rows::Rows(const Node& node, int axis) : length(fixed(node.shape[axis])) {
  for (int other = 0; other < node.rank(); ++other) {
    if (other != axis) count *= fixed(node.shape[other]);
    if (other > axis) stride *= fixed(node.shape[other]);
  }
}

Elements move_elements(const Node& node, const std::vector<const Elements*>& operands) {
  const Elements& source = *operands[0];
  if (count_of(node) == 0) return {};
  switch (node.op) {
    case Op::assume:
    case Op::reshape: return source;
    case Op::permute:
    case Op::broadcast: return strided(node, source);
    case Op::select:
    case Op::slice:
      return picked(node, source,
                    [&](std::int64_t i, std::int64_t) { return fixed(node.dims[0]) + i * node.step; });
    case Op::gather:
      return picked(node, source,
                    [&](std::int64_t, std::int64_t at) { return fixed((*operands[1])[at].value); });
    case Op::cat: return joined(node, operands);
    case Op::top_k: return winners(node, source);
    default: throw GraphError("it comes from a " + describe(node));
  }
}

}  // namespace kerf::importer
