// The derivatives of pointwise ops, views and indexing.
#include <tuple>
#include "dsl/grad/backward.hpp"
#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/moves.hpp"
#include "dsl/ops/scatters.hpp"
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
      sum_to(convert(function.is_linear ? cotangent : masked(cotangent, live), arithmetic_type(x.dtype())),
             x.shape()),
      x.rank() == 0 ? std::nullopt : live};
}

Value unpermute(const Value& g, const std::vector<Dim>& order) {
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[offset_of(order[axis])] = axis;
  return permute(g, inverse);
}

Cotangent rearrange_cotangent(const GraphRef& graph, const Node& node, const Value& g) {
  const Values operands = values_of(graph, node.operands);
  // A sort leaves its gaps where they were. Saying so lets a kernel skip `g` there.
  const Node& from = *node.operands[1];
  const Value used =
      from.op == Op::top_k && !from.takes_k_of_segments() ? zero_gaps(g, axis_of(graph, from)) : g;
  return {make({.op = Op::rearrange, .dtype = g.dtype(), .shape = operands[0].shape()},
               {used, operands[2], operands[1]}),
          has_partner(before_broadcast(operands[2]))};
}

/// Whether each element of a scatter's base is the maximum or minimum at its place.
Value base_wins(const Value& base, const Value& result) { return (base == result) | isnan(base); }

Value scatter_cotangent(const Value& result, const Values& operands, bool is_for_base, const Value& g) {
  const Node& node = node_of(result);
  const int axis = node.axis;
  const Dim size = result.size(axis);
  const auto& [base, index, source] = std::tie(operands[0], operands[1], operands[2]);
  const auto at_index = [&](const Value& x) { return gather_exactly(x, index, axis); };
  if (node.combine == Combine::add) return is_for_base ? g : at_index(g);
  if (node.combine == Combine::assign) {
    if (is_for_base) return scatter_exactly(g, index, 0, axis, {});
    if (node.unique) return at_index(g);
    const Value own = distinct_lines(index, axis);
    return where(gather(last_entries(own, size, axis), own, axis) == entry_numbers(own.shape(), axis),
                 at_index(g), 0);
  }
  if (is_for_base) return where(base_wins(base, result), g, 0);
  const Value wins = ((source == at_index(result)) | isnan(source)) & !at_index(base_wins(base, result));
  if (node.unique) return where(wins, at_index(g), 0);
  // The first of the winners is the last of them from the other end.
  const Value winners = flip(where(wins, convert(index, i64), -1), axis);
  const Value is_first =
      gather(last_entries(winners, size, axis), winners, axis) == entry_numbers(index.shape(), axis);
  return where(wins & flip(is_first, axis), at_index(g), 0);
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
    case Op::rearrange: return rearrange_cotangent(graph, node, g);
    case Op::scatter:
      return Cotangent{scatter_cotangent(value_of(graph, &node), operands, operand == 0, g),
                       operand == 0 ? live : std::nullopt};
    case Op::cutoff: return std::nullopt;
    default: internal_error("no derivative for " + describe(node));
  }
}

}  // namespace kerf::dsl
