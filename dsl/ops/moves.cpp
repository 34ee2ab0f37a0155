#include "dsl/ops/moves.hpp"

#include "kerf/pointwise.hpp"
#include "kerf/scans.hpp"
#include "kerf/views.hpp"

namespace kerf::dsl {
namespace {

/// Looks through broadcasts and reshapes.
const Node* unviewed(const Node* node) {
  while (node->op == Op::broadcast || node->op == Op::reshape) node = node->operands[0];
  return node;
}

}  // namespace

Value rearrange(const Value& x, const Value& from, const Value& to) {
  Shape shape = x.shape();
  shape[0] = from.size(0);
  return make(
      {.op = Op::rearrange, .dtype = x.dtype(), .shape = shape},
      {x, broadcast_to(pad_rank(from, x.rank()), shape), broadcast_to(pad_rank(to, x.rank()), x.shape())});
}

Value has_partner(const Value& from_or_to) {
  if (from_or_to.dtype() == boolean) return from_or_to;
  const Node& node = node_of(from_or_to);
  const Values operands = values_of(ValueAccess::graph(from_or_to), node.operands);
  if (node.op == Op::reshape) return relabel(has_partner(operands[0]), node.shape);
  if (node.op == Op::broadcast) return broadcast_to(has_partner(operands[0]), node.shape);
  // Ops write a place as where(has one, place, -1), whose condition costs far less than the place.
  if (node.is(Function::where)) {
    const Node* otherwise = unviewed(node.operands[2]);
    if (otherwise->op == Op::literal && otherwise->value.integer() == -1)
      return broadcast_to(operands[0], node.shape);
  }
  return from_or_to >= 0;
}

Value valid_within(const Value& entries, const Dim& size) {
  return make({.op = Op::assume,
               .dtype = entries.dtype(),
               .shape = entries.shape(),
               .condition = Condition::valid,
               .dims = {size}},
              {entries});
}

Value at_most(const Value& amount, const Value& limit, Limit kind) {
  return make({.op = Op::at_most, .dtype = i64, .shape = amount.shape(), .index = static_cast<int>(kind)},
              {amount, broadcast_to(limit, amount.shape())});
}

Value offsets_from(const Value& lengths) { return cumsum(extend(lengths, 0, 1, 0, 0), 0); }

Value starts_within(const Segments& segments, const Dim& n) {
  if (ValueAccess::form(segments) == SegmentForm::sorted_ids) {
    const Value ids = conform(ValueAccess::descriptor(segments), 0, n);
    return Segments::from_indices(ids, require_count(segments)).starts();
  }
  const Value lengths = segments.lengths();
  const Value ends = where(lengths > 0, segments.starts() + lengths, 0);
  return at_most(ends, as_value(n), Limit::elements) - lengths;
}

Segments with_count(const Segments& segments, const Dim& count) {
  const Dim own = require_count(segments);
  if (!may_equal(own, count))
    fail("one operand has {} segments, but another has {}", to_string(count), to_string(own));
  const SegmentForm form = ValueAccess::form(segments);
  const Value& descriptor = ValueAccess::descriptor(segments);
  const Value tied = form == SegmentForm::sorted_ids
                         ? require_zero(descriptor, own - count, "equally many segments in each operand")
                         : conform(descriptor, 0, form == SegmentForm::offsets ? count + 1 : count);
  return ValueAccess::segments(form, tied, count);
}

Value require_indexable(const Value& x, const Dim& length, DType index_type) {
  if (index_type != i32 && index_type != i64)
    fail("the index type is {}, but must be i32 or i64", to_string(index_type));
  return require_nonnegative(x, longest_ranked_axis(index_type) - length,
                             fmt::format("the axis length {} to be {}", to_string(length),
                                         index_type == i32 ? "below 2^31, or i64 indices" : "at most 2^40"));
}

}  // namespace kerf::dsl
