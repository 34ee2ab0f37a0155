// How the fuzzer scatters, counts, and overwrites inputs.
#include <fmt/core.h>

#include "dsl/ops/build.hpp"
#include "fuzz/random_ops.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

int last_place(const RandomGraph& g, const Dim& size) {
  return static_cast<int>(std::min<std::int64_t>(g.largest(size), 5000));
}

/// With `from_itself`, the source is some of the base's own elements.
Bounded scatter_into(RandomGraph& g, const Bounded& x, bool from_itself) {
  const Value& base = x.value;
  const int axis = g.between(0, base.rank() - 1);
  const Dim size = base.size(axis);
  Shape shape = base.shape();
  shape[axis] = g.one_of<Dim>({1, 3, 12, size, g.any_size()});
  if (g.largest(dsl::product(shape)) > 40000) shape[axis] = size;
  const Scatter how{static_cast<Combine>(g.between(0, 3)), g.chance(30)};
  const Bounded source =
      from_itself ? Bounded{take(base, g.new_index(i32, {shape[axis]}, last_place(g, size)), axis), x.bound}
                  : g.partner(shape);
  const Value given = broadcast_to(source.value, shape);
  const double bound = x.bound + source.bound * longest(g, given, axis);
  if (how.unique) return {put(base, g.new_unique_index(shape[axis], size), given, axis, how), bound};
  for (int other = 0; other < base.rank(); ++other) {
    if (other != axis && g.chance(50)) shape[other] = 1;
  }
  return {scatter(base, g.new_index(g.chance(50) ? i32 : i64, shape, last_place(g, size)), given, axis, how),
          bound};
}

/// A scatter into `x`, or into a view of all of it.
Value scatter_through_views(RandomGraph& g, const Value& x) {
  const auto into = [&](const Value& base) {
    return cast(scatter_into(g, {base, 3}, g.chance(40)).value, x.dtype());
  };
  switch (g.between(0, 2)) {
    case 0: return reshape(into(reshape(x, {dsl::product(x.shape())})), x.shape());
    case 1: return transpose(into(transpose(x, 0, -1)), 0, -1);
    default: return into(x);
  }
}

/// A value that is hard to store into `x` without a race.
Value rearranged(RandomGraph& g, const Value& x, const Value& twin) {
  const int axis = g.between(0, x.rank() - 1);
  const Dim size = x.size(axis);
  switch (g.between(0, 10)) {
    case 0: return twin;
    case 1: return flip(g.chance(50) ? x : twin, axis);
    case 2: return shift(x, any_run(g, x), g.between(-2, 2));
    case 3: return cumsum(x, any_run(g, x), {g.chance(50), g.chance(50)});
    case 4: return gather(x, g.new_index(i32, x.shape(), last_place(g, size)), axis);
    case 5: return x - sum(g.chance(50) ? x : twin, axis, {.keep = true});
    case 6:
      return cat(
          {slice(x, axis, 0, size / 2), slice(g.chance(50) ? twin + 1 : flip(x, axis), axis, size / 2, size)},
          axis);
    case 7: return x + twin;
    case 8: return scatter_through_views(g, scatter_through_views(g, x));
    default: return scatter_through_views(g, x);
  }
}

}  // namespace

Made scattered(RandomGraph& g, const Bounded& x) { return {scatter_into(g, x, g.chance(15))}; }

Made tallied(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const int axis = g.between(0, v.rank() - 1);
  if (g.chance(30)) {
    const Dim bins = g.one_of<Dim>({3, g.named_size() + 3});
    const auto [rank, counts] = bucket(cast(reshape(v, {dsl::product(v.shape())}), i64) % 4 - 1, bins);
    return {{counts, 40000}, {rank, 40000}};
  }
  Shape kept = v.shape();
  kept[axis] = 1;
  const Value other = g.partner(v.shape()).value;
  const Value weight =
      g.one_of<Value>({1, other > 0, cast(other, i32) % 4 - 1, cast(cast(other, i32) % 4, f32)});
  const Value target = g.new_input(i32, kept, 0, last_place(g, v.size(axis))).value;
  return {{cutoff(v, weight, target, axis, {g.chance(50)}), x.bound}};
}

void add_updates(RandomGraph& g, const std::vector<Bounded>& values) {
  const Value first = values[0].value;
  const Values inputs{first, g.new_input(first.dtype(), first.shape()).value};
  for (int i = 0; i < 2; ++i) {
    if (i == 1 && g.chance(40)) continue;
    try {
      const Value& x = inputs[i];
      const Value next = cast(g.chance(20) ? broadcast_to(g.partner(x.shape()).value, x.shape())
                                           : rearranged(g, x, inputs[1 - i]),
                              x.dtype());
      g.trial.graph.update(x, next);
      if (g.chance(30))
        g.trial.graph.output(fmt::format("after{}", i), g.chance(50) ? flip(next, 0) : next != x);
      g.log += fmt::format("  input {} is updated\n", i);
    } catch (const GraphError& error) {
      g.log += fmt::format("  refused: {}\n", error.what());
    }
  }
}

}  // namespace kerf::test
