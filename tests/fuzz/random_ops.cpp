// How the fuzzer applies the ops that move data, and those along an axis whose results are exact.
#include "fuzz/random_ops.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/symbolic/polynomial.hpp"

namespace kerf::test {
namespace {

int any_axis(RandomGraph& g, const Value& x) { return g.between(0, x.rank() - 1); }

/// Replaces the infinite identity of a maximum or minimum.
Bounded finite(const Value& x, double bound) {
  return {clamp(cast(x, is_float(x.dtype()) ? x.dtype() : i64), -100, 100), std::max(bound, 100.0)};
}

Made reshaped(RandomGraph& g, const Bounded& x) {
  Shape shape = x.value.shape();
  const int axis = any_axis(g, x.value);
  if (axis > 0 && g.chance(50)) {
    shape[axis - 1] = shape[axis - 1] * shape[axis];
    shape.erase(shape.begin() + axis);
  } else {
    const int factor = g.one_of<int>({1, 2, 3, 4, 8});
    shape[axis] = shape[axis] / factor;
    shape.insert(shape.begin() + axis + g.between(0, 1), factor);
  }
  return dsl::product(shape) == dsl::product(x.value.shape()) ? Made{{reshape(x.value, shape), x.bound}}
                                                              : Made{};
}

Made viewed(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const int axis = any_axis(g, v);
  const auto bound = [&] { return g.one_of<Dim>({0, 1, 2, 4, -1, -3, v.size(axis) / 2, to_end}); };
  switch (g.between(0, 8)) {
    case 7: return {{stack({v, flip(v, axis)}, g.between(0, v.rank())), x.bound}};
    case 6: return {{squeeze(slice(v, axis, 0, 1), axis), x.bound}};
    case 0: return {{transpose(v, axis, any_axis(g, v)), x.bound}};
    case 1: return {{flip(v, axis), x.bound}};
    case 2: return {{select(v, axis, g.between(-1, 1)), x.bound}};
    case 3: return {{pad(v, axis, g.between(0, 4), g.between(0, 4), 1), x.bound + 1}};
    case 4: return {{shift(v, any_run(g, v), g.between(-4, 4), 1), x.bound + 1}};
    case 5: {
      Shape shape = v.shape();
      shape.insert(shape.begin() + axis + 1, g.any_size());
      return {{broadcast_to(unsqueeze(v, axis + 1), shape), x.bound}};
    }
    default: {
      const Dim start = g.one_of<Dim>({0, 0, 1, 4, -3, v.size(axis) / 2});
      const Dim stop = g.chance(50) ? to_end : bound();
      return {{slice(v, axis, start, stop, g.one_of<int>({1, 1, 2, 3})), x.bound}};
    }
  }
}

Made joined(RandomGraph& g, const Bounded& x) {
  const int axis = any_axis(g, x.value);
  Values parts{x.value};
  double bound = x.bound;
  for (int more = g.chance(10) ? 20 : g.between(1, 3); more > 0; --more) {
    Shape shape = x.value.shape();
    if (g.chance(50)) shape[axis] = g.one_of<Dim>({1, 2, 3, 4, 8, g.any_size()});
    if (g.largest(dsl::product(shape)) > 40000) continue;
    const Bounded other = g.partner(shape);
    parts.insert(parts.begin() + g.between(0, static_cast<int>(parts.size())),
                 broadcast_to(other.value, shape));
    bound = std::max(bound, other.bound);
  }
  return {{cat(parts, axis), bound}};
}

/// Cuts at named points, and joins all parts in another order. Their widths cancel in the sum.
Made recut(RandomGraph& g, const Bounded& x) {
  const int axis = any_axis(g, x.value);
  const Dim length = x.value.size(axis);
  const std::int64_t cuts = std::clamp<std::int64_t>(g.largest(length), 1, g.one_of<int>({1, 3, 11, 11}));
  const Dim step = length / cuts;
  const Dim first = min(g.named_size(), step);
  Shape widths(cuts, step);
  widths.front() = first;
  widths.push_back(length - first - (cuts - 1) * step);
  Values parts;
  for (const Value& part : split_with_sizes(x.value, widths, axis)) {
    const Value changed = g.chance(70) ? part + g.between(1, 3) : part;
    parts.insert(parts.begin() + g.between(0, static_cast<int>(parts.size())), changed);
  }
  return {{cat(parts, axis), x.bound + 3}};
}

/// Splits, picks some parts in any order, changes a few, and joins them again.
Made reshuffled(RandomGraph& g, const Bounded& x) {
  const int axis = any_axis(g, x.value);
  const Dim length = x.value.size(axis);
  const Values parts = length.constant() ? chunk(x.value, g.one_of<int>({2, 3, 4, 12, 30}), axis)
                                         : split_with_sizes(x.value, {length / 3, length - length / 3}, axis);
  Values picked;
  const int count = static_cast<int>(parts.size());
  for (int i = 0, next = 0, step = g.between(0, 2); i < count; ++i, next += step) {
    if (g.chance(20)) next = g.between(0, count);
    picked.push_back(g.chance(15) ? parts[next % count] + g.between(1, 3) : parts[next % count]);
  }
  return {{parts.back(), x.bound}, {cat(picked, g.chance(80) ? axis : any_axis(g, x.value)), x.bound + 3}};
}

/// The count so far and the last value that was not zero, which does not commute.
Monoid last_nonzero() {
  return {{0, 0},
          [](const Values& a, const Values& b) { return Values{a[0] + b[0], where(b[1] != 0, b[1], a[1])}; }};
}

Made scanned(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const bool with_init = g.chance(20);
  const Axis along = any_run(g, v, with_init);
  const Scan mode{g.chance(40), g.chance(40), with_init ? std::optional<Value>(1) : std::nullopt};
  const double total = (x.bound + 1) * longest(g, v, along);
  switch (g.between(0, 5)) {
    case 0: return {{cumprod(where(v > 1, -1, cast(v * 0 + 1, f64)), along, mode), 1}};
    case 1: return {finite(g.chance(50) ? cummax(v, along, mode) : cummin(v, along, mode), x.bound)};
    case 2: {
      // Whether opposite infinities meet before a zero erases them depends on the order of combination.
      const Value factor = sign(cast(g.partner(v.shape()).value, f64));
      return {{linear_scan(factor, where(isinf(v), 0, v), along, mode), 1000 * total}};
    }
    case 3: {
      const Values both = scan({cast(v != 0, i32), v}, last_nonzero(), along, {mode.exclusive, mode.reverse});
      return {{both[0], total}, {both[1], x.bound}};
    }
    default: return {{cumsum(v, along, mode), total}};
  }
}

Made reduced(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const Reduce mode{g.chance(50)};
  const Axis along = any_run(g, v, !mode.keep);
  const double total = (x.bound + 1) * longest(g, v, along);
  switch (g.between(0, 8)) {
    case 0: return {finite(g.chance(50) ? amin(v, along, mode) : amax(v, along, mode), x.bound)};
    case 1: return {{g.chance(50) ? argmax(v, along, mode) : argmin(v, along, mode), total}};
    case 2: return {{reduce({cast(v != 0, i32), v}, last_nonzero(), along, mode)[1], x.bound}};
    case 3: return {{sum(v), x.bound * 40000}};
    case 4: return {{v - sum(v, along, {.keep = true}), total}};
    case 5: return {{prod(where(v > 1, -1, sign(v + 4)), along, mode), 1}};
    case 6: return {{sum(v, {0, -1}, mode), x.bound * 40000}};
    default: return {{sum(v, along, mode), total}};
  }
}

/// Works within groups of the last axis, then across the groups, then within them again.
Made grouped(RandomGraph& g, const Bounded& x) {
  Shape shape = x.value.shape();
  const int groups = g.one_of<int>({2, 3, 4, 8});
  if (shape.back() % groups != 0) return {};
  shape.back() = shape.back() / groups;
  shape.insert(shape.end() - 1, groups);
  const Value within = cumsum(reshape(x.value, shape), -1, {g.chance(50), g.chance(50)}) % 5;
  const Value across = cumsum(sum(within, -1) % 5, -1, {g.chance(50), g.chance(50)});
  return {{across, 40}, {within + unsqueeze(across, -1), 45}};
}

Made indexed(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const int axis = any_axis(g, v);
  const int most = static_cast<int>(std::min<std::int64_t>(g.largest(v.size(axis)), 5000));
  Shape shape = v.shape();
  shape[axis] = g.one_of<Dim>({1, 3, 8, shape[axis]});
  return {{g.chance(50) ? gather(v, g.new_index(i32, shape, most), axis)
                        : take(v, g.new_index(i64, {shape[axis]}, most), axis),
           x.bound}};
}

Made ranked(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const int axis = any_axis(g, v);
  const Dim length = v.size(axis);
  // A row that may be long takes a whole block, which is slow to emulate.
  if (!length.constant() && g.largest(dsl::product(v.shape())) > 100 * g.largest(length)) return {};
  Dim k = g.chance(15) ? length : min(g.one_of<Dim>({1, 2, 3, 8, 20, g.any_size()}), length);
  // Many winners of a far longer row have a method of their own.
  if (length.constant() > 300 && g.chance(60)) k = g.between(129, 150);
  const auto [values, indices] = topk(v, k, axis, {g.chance(50), g.chance(70) ? i32 : i64, g.chance(75)});
  return {{indices, longest(g, v, axis)}, {values, x.bound}};
}

Made ragged(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const Dim n = v.size(0);
  const Segments segments = g.new_segments(n, g.chance(70));
  const double total = longest(g, v, 0) + 1000;
  switch (g.between(0, 3)) {
    case 0: return {{segments.ids(n), total}, {segments.positions(n), total}};
    case 1:
      return {{segments.lengths(), total}, {where(segments.lengths() > 0, segments.starts(), 0), total}};
    case 2: return {{segments.expand(sum(v, segments), n), x.bound * total}};
    default: {
      const Value padded = to_padded(v, segments, g.between(1, 6), 1);
      return {{padded, x.bound + 1}, {from_padded(padded + 1, segments, n), x.bound + 2}};
    }
  }
}

}  // namespace

Axis any_run(RandomGraph& g, const Value& x, bool counted) {
  return g.chance(45) ? Axis(g.new_segments(x.size(0), counted)) : Axis(any_axis(g, x));
}

double longest(const RandomGraph& g, const Value& x, const Axis& along) {
  return static_cast<double>(g.largest(x.size(along.index)) + 1);
}

const std::vector<RandomOp>& random_ops() {
  static const std::vector<RandomOp> ops{
      {"unary", 3, unary},
      {"binary", 5, binary},
      {"index mask", 2, limited},
      {"reshape", 3, reshaped, Takes::any_values},
      {"view", 5, viewed, Takes::any_values},
      {"cat", 3, joined, Takes::any_values},
      {"split and cat", 3, reshuffled},
      {"recut", 1, recut},
      {"scan", 5, scanned},
      {"reduce", 4, reduced},
      {"groups", 2, grouped},
      {"index", 2, indexed},
      {"scatter", 2, scattered},
      {"cutoff or bucket", 1, tallied},
      {"segments", 1, ragged},
      {"ragged move", 2, moved_segments},
      {"ragged order", 1, ordered_segments},
      {"top-k", 3, ranked},
      {"function", 2, smooth, Takes::any_values, true},
      {"average", 2, averaged, Takes::any_values, true},
  };
  return ops;
}

}  // namespace kerf::test
