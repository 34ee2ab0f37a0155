// How the fuzzer applies the ops that change, sort and search segments.
#include "fuzz/random_ops.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

Made with_lengths(const kerf::Ragged& result, double bound, double rows) {
  return {{result.segments.lengths(), rows}, {result.values, bound}};
}

/// One for each row of `x`.
Value any_mask(RandomGraph& g, const Value& x) {
  return broadcast_to(g.partner({x.size(0)}).value, {x.size(0)}) > g.between(-2, 2);
}

}  // namespace

Made moved_segments(RandomGraph& g, const Bounded& x) {
  const Dim n = x.value.size(0);
  const kerf::Ragged whole{x.value, g.new_segments(n, true)};
  const Dim count = *whole.segments.count();
  const double rows = 2 * longest(g, x.value, 0);
  const auto part = [&] {
    return slice(whole, g.between(-3, 3), g.chance(50) ? g.new_index(i32, {count}, 40) : Value(to_end));
  };
  switch (g.between(0, 6)) {
    case 0: return with_lengths(part(), x.bound, rows);
    case 1: return with_lengths(cat({whole, part()}), x.bound, rows);
    case 2: {
      const kerf::Ragged first = part();
      const kerf::Ragged both = cat({first, whole});
      const Value y = g.chance(50) ? both.values : cumsum(both.values, both.segments);
      const auto parts = split({y, both.segments}, {first.segments, whole.segments}, {n, n});
      return {{parts[0].values, x.bound * rows}, {parts[1].values, x.bound * rows}};
    }
    case 3: {
      // No segment is taken more than twice.
      const Value order = argsort(g.new_index(i32, {count}, 5), 0);
      const Value again = where(g.new_index(i32, {count}, 1) == 0, order, -1);
      return with_lengths(take(whole, cat({order, again}, 0), 2 * n), x.bound, rows);
    }
    case 4: return with_lengths(compact(whole, any_mask(g, x.value), g.between(0, 1)), x.bound + 1, rows);
    case 5: {
      const Value keep = any_mask(g, x.value);
      return {{nonzero(keep, n).values, rows}, {compact(x.value, keep, n + g.between(0, 3)).values, x.bound}};
    }
    default: return {{whole.segments.mask(x.value, 1), x.bound + 1}};
  }
}

Made ordered_segments(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const int choice = g.between(0, 4);
  const Segments segments = g.new_segments(v.size(0), choice >= 2 || g.chance(70));
  const Sort order{g.chance(50), g.chance(70) ? i32 : i64};
  const Search search{g.chance(50), order.index_type};
  const double rows = longest(g, v, 0);
  switch (choice) {
    case 0: return {{sort(v, segments, order), x.bound}};
    case 1: return {{argsort(v, segments, order), rows}, {sort(v, segments, order), x.bound}};
    case 2: {
      const auto [values, indices] =
          topk(v, g.between(0, 5), segments, {order.descending, order.index_type, g.chance(70)});
      return {{indices, rows},
              {where(indices >= 0, values, v.dtype() == boolean ? Value(false) : 0), x.bound}};
    }
    case 3: {
      const Value queries = broadcast_to(g.partner(v.shape()).value, v.shape());
      return {{searchsorted({sort(v, segments), segments}, {queries, segments}, search), rows}};
    }
    default: {
      Shape shape = v.shape();
      shape.back() = g.any_size();
      return {{searchsorted(sort(v, -1), g.partner(shape).value, search), longest(g, v, v.rank() - 1)}};
    }
  }
}

}  // namespace kerf::test
