#include "kerf/reductions.hpp"

#include <algorithm>
#include <cmath>

#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/membership.hpp"
#include "dsl/ops/monoid.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf {
using namespace dsl;
namespace {

Value builtin_reduce(MonoidKind kind, const Value& x, const Axis& along, Reduce options) {
  const Value operand = accumulated(x, kind);
  return reduce_with({operand}, builtin_monoid(kind, operand.dtype()), along, options.keep)[0];
}

Value arg_extremum(const Value& x, const Axis& along, Reduce options, bool largest) {
  constexpr std::int64_t none = INT32_MAX;
  if (is_fp8(x.dtype())) return arg_extremum(to_float(x), along, options, largest);
  if (x.rank() == 0 && !along.segments) return arg_extremum(reshape(x, {1}), along, {}, largest);
  const int axis = resolve_axis(along.index, x.rank());
  const Value index = along.segments ? pad_rank(along.segments->positions(x.size(0)), x.rank())
                                     : index_along(x.shape(), axis);
  const Value short_enough =
      along.segments ? x : require_nonnegative(x, none - x.size(axis), "an axis whose indices fit in i32");
  const Value winner = first_winner(short_enough, convert(index, i32), along, largest, options.keep);
  return where(winner == none, -1, winner);
}

using AlongOneAxis = Value (*)(const Value&, const Axis&, Reduce, Where);

/// Merges the axes into one, in the place of the last. As in PyTorch, no axes means all.
Value over_axes(std::string_view name, AlongOneAxis reduce, const Value& x, std::initializer_list<int> axes,
                Reduce options, Where where) {
  const Call call(name, where);
  if (x.rank() == 0) return over_axes(name, reduce, reshape(x, {1}), axes, {}, where);
  std::vector<bool> chosen(x.rank(), axes.size() == 0);
  for (const int given : axes) {
    const int axis = resolve_axis(given, x.rank());
    if (chosen[axis]) fail("axis {} occurs twice", axis);
    chosen[axis] = true;
  }
  std::vector<int> order;
  std::vector<int> merged;
  Shape shape;
  Shape kept = x.shape();
  Dim length = 1;
  const auto after_last =
      static_cast<int>(std::find(chosen.rbegin(), chosen.rend(), true).base() - chosen.begin());
  for (int axis = 0; axis < x.rank(); ++axis) {
    (chosen[axis] ? merged : order).push_back(axis);
    if (chosen[axis]) {
      length = length * std::exchange(kept[axis], 1);
    } else {
      shape.push_back(x.size(axis));
    }
  }
  const int place = after_last - static_cast<int>(merged.size());
  order.insert(order.begin() + place, merged.begin(), merged.end());
  shape.insert(shape.begin() + place, length);
  const Value total = reduce(reshape(permute(x, order), shape), place, {}, where);
  return options.keep ? reshape(total, kept) : total;
}

}  // namespace

Value dsl::with_nan_of(const Value& total, const Value& top) { return total + where(isnan(top), top, 0); }

Value dsl::plain_mean(const Value& real, const Axis& along, Reduce options) {
  if (!along.segments) return sum(real, along, options) / as_value(real.size(along.index));
  if (options.keep && !along.segments->count()) {
    return sum(real, along, options) /
           pad_rank(sum(broadcast_to(1, {real.size(0)}), along, options), real.rank());
  }
  const Value means = sum(real, along) / pad_rank(along.segments->lengths(), real.rank());
  return options.keep ? spread(means, real, along) : means;
}

Value sum(const Value& x, const Axis& along, Reduce options, Where where) {
  const Call call("sum", where);
  return builtin_reduce(MonoidKind::sum, x, along, options);
}

Value prod(const Value& x, const Axis& along, Reduce options, Where where) {
  const Call call("prod", where);
  return builtin_reduce(MonoidKind::product, x, along, options);
}

Value amax(const Value& x, const Axis& along, Reduce options, Where where) {
  const Call call("amax", where);
  return builtin_reduce(MonoidKind::maximum, x, along, options);
}

Value amin(const Value& x, const Axis& along, Reduce options, Where where) {
  const Call call("amin", where);
  return builtin_reduce(MonoidKind::minimum, x, along, options);
}

Value logsumexp(const Value& x, const Axis& along, Reduce options, Where where) {
  const Call call("logsumexp", where);
  const Value real = to_float(x);
  // Without a count of segments there is a result for each element only.
  const bool spreads = !along.segments || along.segments->count();
  const Reduce own{.keep = options.keep && !spreads};
  const Value top = amax(stop_gradient(real), along, own);
  const auto kept = [&](const Value& totals) {
    return spreads && x.rank() > 0 ? spread(totals, x, along) : totals;
  };
  const Value total = sum(exp(apply(Function::excess, {real, kept(top)})), along, own);
  // A row of -inf gets no gradient.
  const Value result = top + log(kerf::where(top == -HUGE_VAL, 1, with_nan_of(total, top)));
  return options.keep ? kept(result) : result;
}

Value argmax(const Value& x, const Axis& along, Reduce options, Where where) {
  const Call call("argmax", where);
  return arg_extremum(x, along, options, true);
}

Value argmin(const Value& x, const Axis& along, Reduce options, Where where) {
  const Call call("argmin", where);
  return arg_extremum(x, along, options, false);
}

Value mean(const Value& x, const Axis& along, Reduce options, Where where) {
  const Call call("mean", where);
  const Value real = pad_rank(to_float(x), along.segments ? 0 : 1);
  const Reduce own{.keep = options.keep && x.rank() > 0};
  if (real.dtype() == f16) return plain_mean(real, along, own);
  // A power of two below 1 / length changes no digit, and keeps the sum of large values finite.
  const Value length = maximum(cast(as_value(real.size(along.index)), f32), 1);
  constexpr int one_exponent = 1 << 23;
  const Value power = bitcast((bitcast(length, i32) + (one_exponent - 1)) & -one_exponent, f32);
  return plain_mean(real * convert(1 / power, real.dtype()), along, own) * convert(power, real.dtype());
}

Value cutoff(const Value& x, const Value& weight, const Value& target, int axis, Reduce options,
             Where where) {
  const Call call("cutoff", where);
  if (x.rank() == 0) return cutoff(reshape(x, {1}), weight, target, axis);
  axis = resolve_axis(axis, x.rank());
  Shape kept = x.shape();
  kept[axis] = 1;
  const Shape shape = reduced_shape(kept, axis);
  const bool is_real = is_float(weight.dtype());
  const DType type = !is_real ? i64 : weight.dtype() == f64 && !is_host_number(weight) ? f64 : f32;
  const Value needed = !is_real && is_float(target.dtype()) ? cast(ceil(target), i64) : convert(target, type);
  const Value result =
      make({.op = Op::cutoff, .dtype = x.dtype(), .shape = shape, .axis = axis},
           {x, broadcast_to(convert(weight, type), x.shape()), relabel(broadcast_to(needed, kept), shape)});
  return options.keep ? relabel(result, kept) : result;
}

Values reduce(const Values& operands, const Monoid& monoid, const Axis& along, Reduce options, Where where) {
  const Call call("reduce", where);
  const Values values = for_arithmetic(operands);
  return reduce_with(broadcast_all(values), trace(monoid, values), along, options.keep);
}

#define KERF_OVER_AXES(name)                                                                 \
  Value name(const Value& x, std::initializer_list<int> axes, Reduce options, Where where) { \
    return over_axes(#name, name, x, axes, options, where);                                  \
  }                                                                                          \
  Value name(const Operand& x) { return over_axes(#name, name, x.value, {}, {}, x.where); }

KERF_OVER_AXES(sum)
KERF_OVER_AXES(prod)
KERF_OVER_AXES(mean)
KERF_OVER_AXES(amax)
KERF_OVER_AXES(amin)
KERF_OVER_AXES(argmax)
KERF_OVER_AXES(argmin)
KERF_OVER_AXES(logsumexp)

}  // namespace kerf
