#include "dsl/grad/cotangent.hpp"

#include <algorithm>

#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::dsl {
namespace {

bool tells_gaps(const Node& node) {
  if (node.op == Op::membership) return node.fact == SegmentFact::inside;
  const bool passes_on = node.is(OpClass::view) || node.is(Function::bit_or) || node.is(Function::bit_and);
  return passes_on && tells_gaps(*node.operands[0]);
}

}  // namespace

Value masked(const Value& x, const GapMask& live) { return live ? where(*live, x, false) : x; }

GapMask either(const GapMask& a, const GapMask& b) {
  if (!a || !b) return std::nullopt;
  return &node_of(*a) == &node_of(*b) ? *a : *a | *b;
}

Value before_broadcast(const Value& x) {
  const Node& node = node_of(x);
  const bool is_broadcast = node.op == Op::broadcast && node.operands[0]->rank() == node.rank();
  return is_broadcast ? value_of(ValueAccess::graph(x), node.operands[0]) : x;
}

GapMask as_gap_mask(const Value& condition) {
  return tells_gaps(node_of(condition)) ? GapMask(before_broadcast(condition)) : std::nullopt;
}

GapMask reshaped(const GapMask& live, const Shape& from, const Shape& to) {
  if (!live) return live;
  // Where only the axes that it is constant along change, it stays as small as it is.
  Shape own = live->shape();
  while (!own.empty() && own.back() == 1) own.pop_back();
  if (own.size() > to.size() || !std::equal(to.begin(), to.begin() + std::ssize(own), from.begin()))
    return relabel(broadcast_to(*live, from), to);
  own.resize(to.size(), 1);
  return relabel(*live, own);
}

GapMask summed_to(const GapMask& live, const Shape& to) {
  if (!live) return live;
  const int dropped = live->rank() - static_cast<int>(to.size());
  Value any = *live;
  Shape shape;
  for (int axis = 0; axis < live->rank(); ++axis) {
    const bool is_summed = axis < dropped || to[axis - dropped] == 1;
    if (is_summed && any.size(axis) != 1) any = amax(any, axis, {.keep = true});
    if (axis >= dropped) shape.push_back(any.size(axis));
  }
  return product(shape) == 1 ? GapMask() : relabel(any, shape);
}

GapMask if_constant_along(const GapMask& live, int axis) {
  return live && live->size(axis) == 1 ? live : std::nullopt;
}

}  // namespace kerf::dsl
