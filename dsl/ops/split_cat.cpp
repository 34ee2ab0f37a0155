// Joining tensors and cutting them apart.
#include <algorithm>

#include "dsl/ops/build.hpp"
#include "dsl/ops/membership.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/scans.hpp"
#include "kerf/views.hpp"

namespace kerf {
using namespace dsl;
namespace {

std::int64_t constant_length(const Value& x, int axis) {
  const auto length = x.size(axis).constant();
  if (!length)
    fail("axis {} of the shape {} must be a constant; split_with_sizes takes named sizes", axis,
         to_string(x.shape()));
  return *length;
}

bool may_join(const Shape& a, const Shape& b, int free_axis) {
  if (a.size() != b.size()) return false;
  for (int axis = 0; axis < std::ssize(a); ++axis) {
    if (axis != free_axis && !may_equal(a[axis], b[axis])) return false;
  }
  return true;
}

Value filler(const Value& like, int axis, const Dim& length, const Value& fill) {
  Shape shape = like.shape();
  shape[axis] = length;
  return broadcast_to(convert(fill, like.dtype()), shape);
}

Value shift_dense(const Value& x, int axis, std::int64_t by, const Value& fill) {
  const Dim length = x.size(axis);
  const Dim moved = min(length, std::abs(by));
  const Value gap = filler(x, axis, moved, fill);
  return by >= 0 ? cat({gap, narrow(x, axis, 0, length - moved)}, axis)
                 : cat({narrow(x, axis, moved, length - moved), gap}, axis);
}

}  // namespace

Value dsl::extend(const Value& x, int axis, const Dim& before, const Dim& after, const Value& fill) {
  return cat({filler(x, axis, before, fill), x, filler(x, axis, after, fill)}, axis);
}

Value cat(const Values& parts, int axis, Where where) {
  const Call call("cat", where);
  if (parts.empty()) fail("it needs at least one operand");
  Shape shape = parts[0].shape();
  axis = resolve_axis(axis, parts[0].rank());
  shape[axis] = 0;
  Values operands = convert_all(parts, promote(parts));
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!may_join(node_of(parts[i]).shape, shape, axis)) {
      fail("operand {} has shape {}, but operand 0 has {}; they may differ only on axis {}", i,
           to_string(parts[i].shape()), to_string(parts[0].shape()), axis);
    }
    for (int other = 0; other < std::ssize(shape); ++other) {
      if (other != axis) operands[i] = conform(operands[i], other, shape[other]);
    }
    shape[axis] = shape[axis] + operands[i].size(axis);
  }
  if (operands.size() == 1) return call.result(operands[0]);
  return make({.op = Op::cat, .dtype = operands[0].dtype(), .shape = shape, .axis = axis}, operands);
}

Value stack(const Values& parts, int axis, Where where) {
  const Call call("stack", where);
  Values slabs;
  for (const Value& part : parts) {
    if (!may_join(part.shape(), parts[0].shape(), -1)) {
      fail("operand {} has shape {}, but operand 0 has {}", slabs.size(), to_string(part.shape()),
           to_string(parts[0].shape()));
    }
    slabs.push_back(unsqueeze(part, axis));
  }
  return cat(slabs, axis);
}

Value pad(const Value& x, int axis, const Dim& before, const Dim& after, const Value& fill, Where where) {
  const Call call("pad", where);
  axis = resolve_axis(axis, x.rank());
  const Dim crop_before = max(-before, 0);
  const Dim crop_after = max(-after, 0);
  const Dim kept = x.size(axis) - crop_before - crop_after;
  const Value middle = require_nonnegative(x, kept, "to crop no more than the axis holds");
  Shape shape = x.shape();
  shape[axis] = shape[axis] + before + after;
  return relabel(extend(narrow(middle, axis, crop_before, kept), axis, max(before, 0), max(after, 0), fill),
                 shape);
}

Value shift(const Value& x, const Axis& along, int by, const Value& fill, Where place) {
  const Call call("shift", place);
  Value shifted = shift_dense(x, resolve_axis(along.index, x.rank()), by, fill);
  if (!along.segments) return shifted;
  const Value ones = broadcast_to(1, {x.size(0)});
  const Value reach = pad_rank(cumsum(ones, along, {.reverse = by < 0}), x.rank());
  return zero_gaps(where(reach > std::abs(std::int64_t{by}), shifted, convert(fill, x.dtype())), along);
}

Values split_with_sizes(const Value& x, const Shape& sizes, int axis, Where where) {
  const Call call("split", where);
  axis = resolve_axis(axis, x.rank());
  Dim total = 0;
  Value source = x;
  for (const Dim& size : sizes) {
    source = require_nonnegative(source, size, "the size " + to_string(size) + " to be nonnegative");
    total = total + size;
  }
  if (!may_equal(total, x.size(axis))) {
    fail("the sizes add up to {}, but axis {} of the shape {} has {}", to_string(total), axis,
         to_string(x.shape()), to_string(x.size(axis)));
  }
  source = conform(source, axis, total);
  Values parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(call.result(narrow(source, axis, start, size)));
    start = start + size;
  }
  return parts;
}

Values detail::split_evenly(const Value& x, std::int64_t size, int axis, Where where) {
  const Call call("split", where);
  const std::int64_t length = constant_length(x, axis);
  if (length == 0 && size >= 0) return {call.result(x)};
  if (size < 1) fail("the size is {}, but must be positive", size);
  Shape sizes(length / size, size);
  if (length % size != 0) sizes.emplace_back(length % size);
  return sizes.size() == 1 ? Values{call.result(x)} : split_with_sizes(x, sizes, axis);
}

Values chunk(const Value& x, std::int64_t count, int axis, Where where) {
  const Call call("chunk", where);
  if (count < 1) fail("the count is {}, but must be positive", count);
  const Dim length = x.size(axis);
  const Dim size = ceil_div(length, count);
  if (count == 1 || length == 0 || length == 1) return Values(length == 0 ? count : 1, call.result(x));
  if (length.constant()) return split(x, offset_of(size), axis);
  const auto start = [&](std::int64_t part) { return part == count ? length : min(size * part, length); };
  Values parts;
  for (std::int64_t i = 0; i < count; ++i)
    parts.push_back(narrow(x, resolve_axis(axis, x.rank()), start(i), start(i + 1) - start(i)));
  return parts;
}

Values unbind(const Value& x, int axis, Where where) {
  const Call call("unbind", where);
  Values parts;
  for (std::int64_t i = 0, length = constant_length(x, axis); i < length; ++i)
    parts.push_back(select(x, axis, i));
  return parts;
}

}  // namespace kerf
