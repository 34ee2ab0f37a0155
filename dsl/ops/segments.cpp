#include "kerf/segments.hpp"

#include "dsl/ops/membership.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/scans.hpp"
#include "kerf/views.hpp"

namespace kerf {
namespace dsl {
namespace {

Value checked_descriptor(const Value& descriptor, int rank) {
  if (descriptor.dtype() != i32 && descriptor.dtype() != i64) {
    fail("the descriptor is {}, but must be i32 or i64", to_string(descriptor.dtype()));
  }
  if (descriptor.rank() != rank)
    fail("the descriptor has shape {}, but must have rank {}", to_string(descriptor.shape()), rank);
  return descriptor;
}

/// The descriptor, tied to the number of elements if it has an entry for each.
Value descriptor_for(const Segments& segments, const Dim& n) {
  const Value& descriptor = ValueAccess::descriptor(segments);
  if (!info(ValueAccess::form(segments)).is_per_element) return descriptor;
  if (!may_equal(descriptor.size(0), n)) {
    fail("the segments describe {} elements, but there are {}", to_string(descriptor.size(0)), to_string(n));
  }
  return conform(descriptor, 0, n);
}

/// For results that are plain arithmetic on a descriptor, which nothing else would show to be one.
Value marked(const Value& descriptor, SegmentForm form, const Dim& count) {
  return make({.op = Op::assume,
               .dtype = descriptor.dtype(),
               .shape = descriptor.shape(),
               .condition = Condition::descriptor,
               .dims = {count},
               .form = form},
              {descriptor});
}

Value fact(SegmentFact which, const Segments& segments, const Dim& n) {
  const Node node{
      .op = Op::membership, .dtype = which == SegmentFact::id ? i64 : boolean, .shape = {n}, .fact = which};
  return require_valid_shape(make_along(node, {}, segments, n));
}

}  // namespace

Value make_along(Node node, Values operands, const Axis& axis, const Dim& n) {
  if (axis.segments) {
    node.form = ValueAccess::form(*axis.segments);
    if (const auto count = axis.segments->count()) node.dims.insert(node.dims.begin(), *count);
    operands.push_back(descriptor_for(*axis.segments, n));
  }
  return make(std::move(node), operands);
}

Axis axis_of(const GraphRef& graph, const Node& node) {
  if (!node.is_ragged()) return node.axis;
  return ValueAccess::segments(node.form, value_of(graph, node.descriptor()),
                               is_counted(node.form) ? std::optional(node.dims[0]) : std::nullopt);
}

Dim require_count(const Segments& segments) {
  const auto count = segments.count();
  if (!count) {
    fail(
        "a value per segment needs the number of segments, which flags and plain indices do not give; "
        "use Segments::from_indices(sorted_ids, count)");
  }
  return *count;
}

Value offsets_of(const Segments& segments) {
  const Value& descriptor = ValueAccess::descriptor(segments);
  switch (ValueAccess::form(segments)) {
    case SegmentForm::offsets: return descriptor;
    case SegmentForm::lengths: return cumsum(extend(descriptor, 0, 1, 0, 0), 0);
    default:
      return make({.op = Op::lower_bound, .dtype = i64, .shape = {require_count(segments) + 1}},
                  {descriptor});
  }
}

Value is_first(const Value& like, const Axis& axis, bool reverse) {
  if (axis.segments) {
    return pad_rank(fact(reverse ? SegmentFact::last : SegmentFact::first, *axis.segments, like.size(0)),
                    like.rank());
  }
  const int index = resolve_axis(axis.index, like.rank());
  return index_along(like.shape(), index) == as_value(reverse ? like.size(index) - 1 : 0);
}

std::optional<Value> is_inside(const Value& like, const Axis& axis) {
  if (!axis.segments || !axis.segments->count()) return std::nullopt;
  return pad_rank(fact(SegmentFact::inside, *axis.segments, like.size(0)), like.rank());
}

Value zero_gaps(const Value& x, const Axis& axis) {
  const std::optional<Value> inside = is_inside(x, axis);
  return inside ? where(*inside, x, false) : x;
}

Value spread(const Value& totals, const Value& like, const Axis& axis) {
  return axis.segments ? axis.segments->expand(totals, like.size(0)) : unsqueeze(totals, axis.index);
}

Shape reduced_shape(Shape shape, const Axis& axis) {
  const int index = resolve_axis(axis.index, static_cast<int>(shape.size()));
  if (axis.segments) {
    shape[0] = require_count(*axis.segments);
  } else {
    shape.erase(shape.begin() + index);
  }
  return shape;
}

}  // namespace dsl

using namespace dsl;

Segments::Segments(SegmentForm form, Value descriptor, std::optional<Dim> count)
    : form_(form), descriptor_(std::move(descriptor)), count_(std::move(count)) {}

Segments Segments::from_offsets(const Value& offsets, Where where) {
  const Call call("from_offsets", where);
  const Dim count = checked_descriptor(offsets, 1).size(0) - 1;
  return {SegmentForm::offsets, require_nonnegative(offsets, count, "at least one offset"), count};
}

Segments Segments::from_lengths(const Value& lengths, Where where) {
  const Call call("from_lengths", where);
  const Dim count = checked_descriptor(lengths, 1).size(0);
  return {SegmentForm::lengths, lengths, count};
}

Segments Segments::from_packed_info(const Value& starts_and_counts, Where where) {
  const Call call("from_packed_info", where);
  const Value rows = conform(checked_descriptor(starts_and_counts, 2), 1, 2);
  return {SegmentForm::packed_info, rows, rows.size(0)};
}

Segments Segments::from_indices(const Value& ids, Where where) {
  const Call call("from_indices", where);
  return {SegmentForm::ids, checked_descriptor(ids, 1), std::nullopt};
}

Segments Segments::from_indices(const Value& sorted_ids, const Dim& count, Where where) {
  const Call call("from_indices", where);
  return {SegmentForm::sorted_ids,
          require_nonnegative(checked_descriptor(sorted_ids, 1), count, "a nonnegative count"), count};
}

Segments Segments::from_flags(const Value& starts_here, Where where) {
  const Call call("from_flags", where);
  if (starts_here.dtype() != boolean || starts_here.rank() != 1) {
    fail("the flags are {} {}, but must be boolean and of rank 1", to_string(starts_here.dtype()),
         to_string(starts_here.shape()));
  }
  return {SegmentForm::flags, starts_here, std::nullopt};
}

Value Segments::starts(Where where) const {
  const Call call("starts", where);
  const Dim count = require_count(*this);
  const Value descriptor = marked(descriptor_, form_, count);
  if (form_ == SegmentForm::packed_info) return convert(select(descriptor, 1, 0), i64);
  return convert(narrow(offsets_of({form_, descriptor, count}), 0, 0, count), i64);
}

Value Segments::lengths(Where where) const {
  const Call call("lengths", where);
  const Dim count = require_count(*this);
  const Value descriptor = marked(descriptor_, form_, count);
  if (form_ == SegmentForm::lengths) return convert(descriptor, i64);
  if (form_ == SegmentForm::packed_info) return convert(select(descriptor, 1, 1), i64);
  return narrow(offsets_of({form_, descriptor, count}), 0, 1, count) - starts();
}

Value Segments::offsets(Where where) const {
  const Call call("offsets", where);
  const Dim count = require_count(*this);
  if (form_ == SegmentForm::packed_info)
    fail("the rows of a packed_info may leave gaps and come in any order; use starts() and lengths()");
  return convert(offsets_of({form_, marked(descriptor_, form_, count), count}), i64);
}

Value Segments::mask(const Value& x, const Value& fill, Where place) const {
  const Call call("mask", place);
  const std::optional<Value> inside = is_inside(x, *this);
  if (inside) return where(*inside, x, convert(fill, x.dtype()));
  return call.result(conform(x, 0, descriptor_.size(0)));
}

Value Segments::ids(const Dim& n, Where place) const {
  const Call call("ids", place);
  if (!count_) return cumsum(fact(SegmentFact::first, *this, n), 0) - 1;
  if (form_ != SegmentForm::sorted_ids) return fact(SegmentFact::id, *this, n);
  const Value given = convert(marked(descriptor_for(*this, n), form_, *count_), i64);
  return where((given >= 0) & (given < as_value(*count_)), given, -1);
}

Value Segments::positions(const Dim& n, Where place) const {
  const Call call("positions", place);
  if (!count_) return cumsum(broadcast_to(1, {n}), *this) - 1;
  return where(ids(n) >= 0, index_along({n}, 0) - expand(starts(), n), -1);
}

Value Segments::expand(const Value& per_segment, const Dim& n, Where where) const {
  const Call call("expand", where);
  const Dim count = require_count(*this);
  if (per_segment.rank() == 0 || !may_equal(per_segment.size(0), count)) {
    fail("the shape {} does not have a row for each of {} segments", to_string(per_segment.shape()),
         to_string(count));
  }
  Shape shape = per_segment.shape();
  shape[0] = n;
  const Value index = broadcast_to(pad_rank(ids(n), per_segment.rank()), shape);
  return make_along({.op = Op::expand, .dtype = per_segment.dtype(), .shape = shape},
                    {conform(per_segment, 0, count), index}, *this, n);
}

}  // namespace kerf
