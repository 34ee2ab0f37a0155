#include "kerf/indexing.hpp"

#include "dsl/ops/moves.hpp"
#include "dsl/ops/scatters.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf {
using namespace dsl;
namespace {

void check_index_type(const Value& index) {
  if (!is_integer(index.dtype())) fail("the index is {}, but must be an integer", to_string(index.dtype()));
}

void check_same_rank(const Value& x, const Value& other, std::string_view role) {
  if (x.rank() != other.rank()) {
    fail("the {} has shape {}, but must have the rank of {}", role, to_string(other.shape()),
         to_string(x.shape()));
  }
}

/// The part of `x` that an index of this size reaches on an axis that it does not select.
Value leading_part(const Value& x, int axis, const Dim& size) {
  const std::string condition = fmt::format("the index's size {} on axis {} to be at most {}",
                                            to_string(size), axis, to_string(x.size(axis)));
  return narrow(require_nonnegative(x, x.size(axis) - size, condition), axis, 0, size);
}

/// How the elements and the slots of their padded form correspond, with -1 where one has no partner.
struct Padding {
  Padding(const Segments& segments, const Dim& n, const Dim& length)
      : filled(require_valid_shape(index_along({length}, 0)) < unsqueeze(segments.lengths(), 1)),
        element_of_slot(reshape(where(filled, unsqueeze(segments.starts(), 1) + index_along({length}, 0), -1),
                                {require_count(segments) * length})),
        slot_of_element(where((segments.ids(n) >= 0) & (segments.positions(n) < as_value(length)),
                              segments.ids(n) * as_value(length) + segments.positions(n), -1)) {}
  Value filled;
  Value element_of_slot;
  Value slot_of_element;
};

}  // namespace

Value gather(const Value& x, const Value& index, int axis, Where where) {
  const Call call("gather", where);
  if (x.rank() == 0 || (x.rank() == 1 && index.rank() == 0))
    return with_an_axis(index, [&](const Value& at) { return gather(pad_rank(x, 1), at, axis); });
  axis = resolve_axis(axis, x.rank());
  check_index_type(index);
  check_same_rank(x, index, "index");
  Value source = x;
  Shape shape = index.shape();
  for (int other = 0; other < x.rank(); ++other) {
    if (other == axis) continue;
    if (shape[other] == 1) shape[other] = x.size(other);
    if (x.size(other) != 1) source = leading_part(source, other, shape[other]);
  }
  Shape source_shape = shape;
  source_shape[axis] = x.size(axis);
  return make({.op = Op::gather, .dtype = x.dtype(), .shape = shape, .axis = axis},
              {broadcast_to(source, source_shape), broadcast_to(index, shape)});
}

Value take(const Value& x, const Value& index, int axis, Where where) {
  const Call call("take", where);
  if (x.rank() == 0) return take(pad_rank(x, 1), index, axis);
  axis = resolve_axis(axis, x.rank());
  const Shape index_shape = index.shape();
  Shape flat(x.rank(), 1);
  flat[axis] = product(index_shape);
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  return reshape(gather(x, reshape(index, flat), axis), shape);
}

Value scatter(const Value& base, const Value& index, const Value& source, int axis, Scatter how,
              Where where) {
  const Call call("scatter", where);
  if (base.rank() == 0 || (base.rank() == 1 && index.rank() == 0))
    return with_an_axis(base,
                        [&](const Value& to) { return scatter(to, pad_rank(index, 1), source, axis, how); });
  axis = resolve_axis(axis, base.rank());
  check_index_type(index);
  check_same_rank(base, index, "index");
  if (source.rank() > 0) check_same_rank(base, source, "source");
  Value added = source;
  for (int i = 0; i < source.rank(); ++i) {
    if ((i == axis || index.size(i) != 1) && source.size(i) != 1)
      added = leading_part(added, i, index.size(i));
  }
  Shape shape = broadcast_shape({index, added});
  Value target = base;
  for (int other = 0; other < base.rank(); ++other) {
    if (other == axis) continue;
    if (shape[other] == 1) shape[other] = base.size(other);
    target = require_nonnegative(target, base.size(other) - shape[other],
                                 fmt::format("the index to be no larger than the base on axis {}", other));
  }
  const DType promoted = promote({base, source});
  const DType type = how.combine == Combine::assign ? promoted : arithmetic_type(promoted);
  if (type == boolean && how.combine == Combine::add) how.combine = Combine::max;
  added = convert(added, type);
  // An element that takes another's place is stored, and so is rounded.
  if (how.combine != Combine::add && !node_of(added).is_rounded) added = cast(added, type);
  return scatter_exactly(convert(target, type), broadcast_to(index, shape), added, axis, how);
}

Value put(const Value& base, const Value& index, const Value& source, int axis, Scatter how, Where where) {
  const Call call("put", where);
  if (base.rank() == 0) return reshape(put(pad_rank(base, 1), index, source, axis, how), {});
  axis = resolve_axis(axis, base.rank());
  const Shape index_shape = index.shape();
  Shape flat(base.rank(), 1);
  Shape rows = base.shape();
  rows[axis] = flat[axis] = product(index_shape);
  Shape taken = base.shape();
  taken.insert(taken.erase(taken.begin() + axis), index_shape.begin(), index_shape.end());
  return scatter(base, reshape(index, flat),
                 source.rank() == 0 ? source : reshape(broadcast_to(source, taken), rows), axis, how);
}

Value scatter_add(const Value& base, const Value& index, const Value& source, int axis, Where where) {
  const Call call("scatter_add", where);
  return scatter(base, index, source, axis, {Combine::add});
}

Value to_padded(const Value& x, const Segments& segments, const Dim& length, const Value& fill, Where place) {
  const Call call("to_padded", place);
  const Padding padding(segments, x.size(0), length);
  Shape shape = reduced_shape(x.shape(), segments);
  shape.insert(shape.begin() + 1, length);
  const Value slots = reshape(rearrange(x, padding.element_of_slot, padding.slot_of_element), shape);
  return where(pad_rank(padding.filled, slots.rank()), slots, convert(fill, x.dtype()));
}

Value from_padded(const Value& padded, const Segments& segments, const Dim& n, Where where) {
  const Call call("from_padded", where);
  const Dim count = require_count(segments);
  const Dim length = padded.size(1);
  const Padding padding(segments, n, length);
  Shape shape = padded.shape();
  shape.erase(shape.begin());
  shape[0] = count * length;
  return rearrange(reshape(conform(padded, 0, count), shape), padding.slot_of_element,
                   padding.element_of_slot);
}

}  // namespace kerf
