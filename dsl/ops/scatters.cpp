#include "dsl/ops/scatters.hpp"

#include <algorithm>
#include <ranges>

#include "dsl/ir/dtype_table.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"

namespace kerf::dsl {
namespace {

DType type_for_counting(const Dim& most) { return range_of(most).high < INT32_MAX ? i32 : i64; }

/// A sort makes a pass for each byte in which it cannot see that its keys agree.
Value shortest_keys(const Value& entries, const Dim& most) {
  const std::int64_t high = range_of(most).high;
  if (high <= UINT8_MAX) return convert(entries, u8);
  return high <= UINT16_MAX ? convert(entries + INT16_MIN, i16) : clamp(entries, 0, as_value(most));
}

bool may_be_link(const Node& node, DType stored) {
  if (node.dtype != stored && node.dtype != compute_type(stored)) return false;
  if (node.op == Op::scatter) return !is_fp8(stored) || node.combine == Combine::assign;
  return node.op == Op::reshape || node.op == Op::permute || node.op == Op::assume ||
         node.is(Function::convert) || node.is(Function::cast);
}

}  // namespace

Value scatter_exactly(const Value& base, const Value& index, const Value& source, int axis, Scatter how) {
  return make({.op = Op::scatter,
               .dtype = base.dtype(),
               .shape = base.shape(),
               .axis = axis,
               .combine = how.combine,
               .unique = how.unique},
              {base, index, broadcast_to(convert(source, base.dtype()), index.shape())});
}

Value gather_exactly(Value source, const Value& index, int axis) {
  for (int other = 0; other < source.rank(); ++other) {
    if (other != axis) source = narrow(source, other, 0, index.size(other));
  }
  return gather(source, index, axis);
}

Value unbroadcast(const Value& x) {
  const Node* node = &node_of(x);
  while (node->op == Op::broadcast) node = node->operands[0];
  Shape shape = node->shape;
  shape.insert(shape.begin(), x.rank() - node->rank(), 1);
  return relabel(value_of(ValueAccess::graph(x), node), shape);
}

Value distinct_lines(const Value& index, int axis) {
  const Value own = unbroadcast(index);
  Shape shape = own.shape();
  shape[axis] = index.size(axis);
  return broadcast_to(own, shape);
}

Value entry_numbers(const Shape& shape, int axis) {
  return broadcast_to(convert(index_along(shape, axis), type_for_counting(shape[axis])), shape);
}

Value valid_or(const Value& index, const Dim& size, const Dim& outside) {
  const Value wide = convert(index, i64);
  return convert(where((wide >= 0) & (wide < as_value(size)), wide, as_value(outside)),
                 type_for_counting(size));
}

Value last_entries(const Value& index, const Dim& size, int axis) {
  const Value numbers = entry_numbers(index.shape(), axis);
  Shape places = index.shape();
  places[axis] = size;
  return scatter_exactly(broadcast_to(convert(-1, numbers.dtype()), places), index, numbers, axis,
                         {Combine::max});
}

SortedIndex::SortedIndex(const Value& index, const Dim& size)
    : order(argsort(shortest_keys(valid_or(index, size, size), size), -1,
                    {.index_type = type_for_counting(index.size(-1))})),
      entries(valid_or(gather(index, order, -1), size, size)) {}

Value with_stored_links(const Value& next, const Node& input) {
  Nodes chain;
  const Node* node = &node_of(next);
  for (; may_be_link(*node, input.dtype); node = node->operands[0]) chain.push_back(node);
  if (node != &input || std::ranges::count(chain, Op::scatter, &Node::op) == 0) return next;
  if (!is_narrow_float(input.dtype)) return next;

  const GraphRef& graph = ValueAccess::graph(next);
  const auto stored = [&](const Value& x) {
    return x.dtype() == input.dtype && node_of(x).is_rounded ? x : cast(x, input.dtype);
  };
  Value result = value_of(graph, &input);
  for (const Node* link : std::views::reverse(chain)) {
    if (link->op == Op::pointwise) continue;
    Node copy = *link;
    copy.dtype = input.dtype;
    copy.operands[0] = &node_of(result);
    if (link->op == Op::scatter && link->dtype != input.dtype) {
      const Value source = value_of(graph, link->operands[2]);
      copy.operands[2] =
          &node_of(link->combine == Combine::add ? convert(source, input.dtype) : stored(source));
    }
    result = stored(value_of(graph, graph->intern(std::move(copy))));
  }
  return result;
}

}  // namespace kerf::dsl
