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

std::optional<Cotangent> pointwise_cotangent(const Value& result, const Values& operands, std::size_t which,
                                             const Cotangent& g) {
  const FunctionInfo& function = info(node_of(result).function);
  if (!function.by.at(which)) return std::nullopt;
  const Value& x = operands[which];
  const Value cotangent = function.by.at(which)({operands, result, g.value});
  GapMask live = g.live;
  if (function.function == Function::where && which == 1) {
    if (const GapMask inside = as_gap_mask(operands[0])) live = live ? *live & *inside : *inside;
  }
  return Cotangent{
      sum_to(convert(function.is_linear ? cotangent : masked(cotangent, live), x.dtype()), x.shape()),
      x.rank() == 0 ? std::nullopt : live};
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

std::optional<Cotangent> operand_cotangent(const GraphRef& graph, const Node& node, std::size_t operand,
                                           const Cotangent& cotangent) {
  const Values operands = values_of(graph, node.operands);
  const Value& x = operands[0];
  const Value& g = cotangent.value;
  const GapMask& live = cotangent.live;
  const auto moved = [&](const auto& view) { return Cotangent{view(g), live ? view(*live) : live}; };
  switch (node.op) {
    case Op::pointwise: return pointwise_cotangent(value_of(graph, &node), operands, operand, cotangent);
    case Op::assume:
    case Op::reshape: return Cotangent{relabel(g, x.shape()), reshaped(live, node.shape, x.shape())};
    case Op::permute: return moved([&](const Value& y) { return unpermute(y, node.dims); });
    case Op::broadcast: return Cotangent{sum_to(g, x.shape()), summed_to(live, x.shape())};
    // The sweep itself takes the slices that run forwards.
    case Op::slice: return moved([&](const Value& y) { return flip(y, node.axis); });
    case Op::gather:
      return Cotangent{scatter_add(zeros_like(x), operands[1], g, node.axis),
                       if_constant_along(live, node.axis)};
    case Op::expand: return Cotangent{sum(g, axis_of(graph, node))};
    case Op::rearrange:
      return Cotangent{
          make({.op = Op::rearrange, .dtype = g.dtype(), .shape = x.shape()}, {g, operands[2], operands[1]}),
          before_broadcast(operands[2]) >= 0};
    case Op::scatter_add:
      if (operand == 0) return cotangent;
      return Cotangent{gather_exactly(g, operands[1], node.axis)};
    default: internal_error("no derivative for " + describe(node));
  }
}

}  // namespace kerf::dsl
