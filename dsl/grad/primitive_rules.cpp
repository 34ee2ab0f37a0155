// The derivatives of pointwise ops, views and indexing.
#include "dsl/grad/backward.hpp"
#include "dsl/ops/membership.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"
#include "support/check.hpp"

namespace kerf::dsl {
namespace {

/// The adjoint of broadcasting. Neighbouring axes are summed as one.
Value sum_to(Value g, const Shape& shape) {
  Shape padded = shape;
  padded.insert(padded.begin(), g.rank() - shape.size(), 1);
  for (int end = g.rank(); end > 0; --end) {
    Shape merged = g.shape();
    int start = end;
    while (start > 0 && padded[start - 1] == 1) --start;
    const Dim length = product(std::span(merged).subspan(start, end - start));
    if (length == 1) continue;
    merged.insert(merged.erase(merged.begin() + start, merged.begin() + end), length);
    g = sum(relabel(g, merged), start);
    end = start + 1;
  }
  return relabel(g, shape);
}

std::optional<Value> pointwise_cotangent(const Value& result, const Values& operands, std::size_t which,
                                         const Value& g) {
  const Function function = node_of(result).function;
  const Derivative derivative = which == 0 ? info(function).by_x : info(function).by_y;
  if (function != Function::where && !derivative) return std::nullopt;
  const Value cotangent = function != Function::where
                              ? derivative({operands.front(), operands.back(), result, g})
                          : which == 1 ? where(operands[0], g, 0)
                                       : where(operands[0], 0, g);
  return sum_to(convert(cotangent, operands[which].dtype()), operands[which].shape());
}

Value unpermute(const Value& g, const std::vector<Dim>& order) {
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[offset_of(order[axis])] = axis;
  return permute(g, inverse);
}

/// A gather in which every axis of the index is meant, also one of size 1.
Value gather_exactly(Value source, const Value& index, int axis) {
  for (int other = 0; other < source.rank(); ++other) {
    if (other != axis) source = narrow(source, other, 0, index.size(other));
  }
  return gather(source, index, axis);
}

}  // namespace

std::optional<Value> operand_cotangent(const GraphRef& graph, const Node& node, std::size_t operand,
                                       const Value& g) {
  const Values operands = values_of(graph, node.operands);
  const Value& x = operands[0];
  switch (node.op) {
    case Op::pointwise: return pointwise_cotangent(value_of(graph, &node), operands, operand, g);
    case Op::assume:
    case Op::reshape: return relabel(g, x.shape());
    case Op::permute: return unpermute(g, node.dims);
    case Op::broadcast: return sum_to(g, x.shape());
    case Op::slice: return flip(g, node.axis);  // The sweep itself takes the slices that run forwards.
    case Op::gather: return scatter_add(zeros_like(x), operands[1], g, node.axis);
    case Op::expand: return sum(g, axis_of(graph, node));
    case Op::rearrange:
      return make({.op = Op::rearrange, .dtype = g.dtype(), .shape = x.shape()},
                  {g, operands[2], operands[1]});
    case Op::scatter_add: return operand == 0 ? g : gather_exactly(g, operands[1], node.axis);
    default: internal_error("no derivative for " + describe(node));
  }
}

}  // namespace kerf::dsl
