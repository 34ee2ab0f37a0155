// Views of one operand.
#include "kerf/views.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/ops/build.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf {
using namespace dsl;
namespace {

Value make_view(Op op, const Value& x, Shape shape, std::vector<Dim> dims = {}) {
  return make({.op = op, .dtype = x.dtype(), .shape = std::move(shape), .dims = std::move(dims)}, {x});
}

/// 1 where `x` is negative, else 0.
Dim is_negative(const Dim& x) { return min(max(-x, 0), 1); }

/// A slice bound counted from the start, not yet clamped from above.
Dim resolve_bound(const Dim& bound, const Dim& length) {
  if (proves_nonnegative(bound)) return bound;
  if (bound.constant().value_or(0) <= -to_end) return 0;
  // A bound such as `length - 1` is negative only where counting from the end would give 0 too.
  if (proves_at_most(length - 2, bound)) return max(bound, 0);
  return max(bound + length * is_negative(bound), 0);
}

}  // namespace

Value dsl::narrow(const Value& x, int axis, const Dim& start, const Dim& length, std::int64_t step) {
  Shape shape = x.shape();
  if (start == 0 && step == 1 && length == shape[axis]) return x;
  shape[axis] = length;
  return make(
      {.op = Op::slice, .dtype = x.dtype(), .shape = shape, .axis = axis, .step = step, .dims = {start}},
      {x});
}

Value reshape(const Value& x, const Shape& wanted, Where where) {
  const Call call("reshape", where);
  const auto describe = [&] { return fmt::format("{} to {}", to_string(x.shape()), to_string(wanted)); };
  const Dim count = product(x.shape());
  Shape shape = wanted;
  if (const auto open = std::ranges::find(shape, Dim(-1)); open != shape.end()) {
    *open = 1;
    if (std::ranges::count(shape, Dim(-1)) > 0) fail("only one size may be -1 in {}", to_string(wanted));
    if (product(shape) == 0) fail("-1 could be any size in {}", describe());
    *open = count / product(shape);
  }
  if (shape == x.shape()) return call.result(x);
  if (!may_equal(count, product(shape))) fail("the number of elements changes from {}", describe());
  const Value checked = count == product(shape) ? x
                                                : require_zero(x, count - product(shape),
                                                               "equally many elements from " + describe());
  return require_valid_shape(make_view(Op::reshape, checked, shape));
}

Value permute(const Value& x, const std::vector<int>& order, Where where) {
  const Call call("permute", where);
  if (std::ssize(order) != x.rank())
    fail("the order has {} axes, but the shape is {}", order.size(), to_string(x.shape()));
  Shape shape;
  std::vector<Dim> axes;
  for (const int given : order) {
    const int axis = resolve_axis(given, x.rank());
    if (std::ranges::count(axes, Dim(axis)) > 0) fail("axis {} occurs twice", axis);
    axes.emplace_back(axis);
    shape.push_back(x.size(axis));
  }
  return std::ranges::is_sorted(axes, {}, offset_of) ? call.result(x)
                                                     : make_view(Op::permute, x, shape, axes);
}

Value transpose(const Value& x, int first, int second, Where where) {
  const Call call("transpose", where);
  if (x.rank() == 0) return with_an_axis(x, [&](const Value& y) { return transpose(y, first, second); });
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[resolve_axis(first, x.rank())], order[resolve_axis(second, x.rank())]);
  return call.result(permute(x, order));
}

Value unsqueeze(const Value& x, int axis, Where where) {
  const Call call("unsqueeze", where);
  Shape shape = x.shape();
  shape.insert(shape.begin() + resolve_axis(axis, x.rank() + 1), 1);
  return make_view(Op::reshape, x, shape);
}

Value squeeze(const Value& x, int axis, Where where) {
  const Call call("squeeze", where);
  if (x.rank() == 0) return squeeze(unsqueeze(x, 0), axis);
  if (x.size(axis) != 1) return call.result(x);
  Shape shape = x.shape();
  shape.erase(shape.begin() + resolve_axis(axis, x.rank()));
  return make_view(Op::reshape, x, shape);
}

Value broadcast_to(const Value& x, const Shape& wanted, Where where) {
  const Call call("broadcast_to", where);
  if (node_of(x).shape == wanted) return call.result(x);
  const auto refuse = [&] {
    fail("the shape {} does not broadcast to {}", to_string(x.shape()), to_string(wanted));
  };
  if (std::ssize(wanted) < x.rank()) refuse();
  Shape shape = wanted;
  Value source = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    Dim& size = shape[shape.size() - x.rank() + axis];
    if (size == -1) size = x.size(axis);
    if (x.size(axis) == 1) continue;
    if (!may_equal(x.size(axis), size)) refuse();
    source =
        conform(source, axis, size,
                x.rank() < std::ssize(shape) ? cure_for_ranks
                                             : "a named size of 1 does not broadcast, but a constant 1 does");
  }
  return source.shape() == shape ? call.result(source)
                                 : require_valid_shape(make_view(Op::broadcast, source, shape));
}

Value slice(const Value& x, int axis, const Dim& start, const Dim& stop, std::int64_t step, Where where) {
  const Call call("slice", where);
  axis = resolve_axis(axis, x.rank());
  if (step < 1) fail("the step is {}, but must be positive; flip reverses an axis", step);
  const Dim length = x.size(axis);
  if (start == to_end) return call.result(narrow(x, axis, 0, 0));
  // Each case is written so that slicing the result again gives a size that is no longer than this one.
  const bool is_tail = stop == to_end && proves_less(start, 0) && start.constant().value_or(0) > -to_end;
  const Dim first = is_tail ? length - min(length, -start) : resolve_bound(start, length);
  const Dim end =
      proves_less(stop, 0) ? resolve_bound(stop, length) : min(resolve_bound(stop, length), length);
  const Dim span = is_tail || first == 0 ? end - first : max(end - first, 0);
  const Dim count = step == 1 ? span : (span - 1) / step + 1;
  return call.result(narrow(x, axis, count == 0 ? 0 : first, count, proves_at_most(count, 1) ? 1 : step));
}

Value select(const Value& x, int axis, const Dim& index, Where where) {
  const Call call("select", where);
  axis = resolve_axis(axis, x.rank());
  const Dim length = x.size(axis);
  const Dim position = index + length * is_negative(index);
  const std::string condition =
      fmt::format("index {} to be within size {}", to_string(index), to_string(length));
  const Value checked =
      require_nonnegative(require_nonnegative(x, position, condition), length - 1 - position, condition);
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return make({.op = Op::select, .dtype = x.dtype(), .shape = shape, .axis = axis, .dims = {position}},
              {checked});
}

Value flip(const Value& x, int axis, Where where) {
  const Call call("flip", where);
  return with_an_axis(x, [&](const Value& y) {
    return narrow(y, resolve_axis(axis, y.rank()), y.size(axis) - 1, y.size(axis), -1);
  });
}

}  // namespace kerf
