#include "kerf/sorting.hpp"

#include "dsl/ops/moves.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf {
using namespace dsl;
namespace {

Value require_valid_k(const Value& x, const Dim& k) {
  return require_nonnegative(x, k, fmt::format("k = {} to be at least 0", to_string(k)));
}

Value best_indices(Value x, const Dim& k, int axis, const TopKOptions& options) {
  if (x.rank() == 0)
    return with_an_axis(x, [&](const Value& y) { return best_indices(y, k, axis, options); });
  axis = resolve_axis(axis, x.rank());
  const Dim length = x.size(axis);
  x = require_nonnegative(
      require_valid_k(x, k), length - k,
      fmt::format("k = {} to be at most the axis length {}", to_string(k), to_string(length)));
  Shape shape = x.shape();
  shape[axis] = k;
  return make({.op = Op::top_k,
               .dtype = options.index_type,
               .shape = shape,
               .axis = axis,
               .largest = options.largest,
               .by_index = !options.sorted},
              {require_indexable(x, length, options.index_type)});
}

/// The row that each row's place gets when every segment is sorted, or -1 in a gap.
Value sorted_rows(const Value& x, const Segments& segments, Sort options) {
  const Dim n = x.size(0);
  return make_along(
      {.op = Op::top_k, .dtype = options.index_type, .shape = x.shape(), .largest = options.descending},
      {require_indexable(x, n, options.index_type)}, segments, n);
}

Value in_order(const Value& x, const Value& rows, const Segments& segments) {
  return rearrange(x, rows, is_inside(x, segments).value_or(broadcast_to(true, {x.size(0)})));
}

/// The rows of each segment's winners as [count, k, ...], and -1 where a segment has no more.
Value best_rows(const Value& x, const Dim& k, const Segments& segments, const TopKOptions& options) {
  const Dim n = x.size(0);
  const Dim count = require_count(segments);
  Shape shape = x.shape();
  shape[0] = count * k;
  const Value rows =
      make_along({.op = Op::top_k,
                  .dtype = options.index_type,
                  .shape = shape,
                  .largest = options.largest,
                  .by_index = !options.sorted,
                  .dims = {k}},
                 {require_indexable(require_valid_k(x, k), n, options.index_type)}, segments, n);
  shape[0] = k;
  shape.insert(shape.begin(), count);
  return relabel(rows, shape);
}

/// Which elements are no worse than the last winner of their segment. Only gradients ask.
Value is_among_best(const Value& x, const Dim& k, const Segments& segments, TopKOptions options) {
  options.sorted = true;
  const Value best = best_rows(x, k, segments, options);
  const Value last = squeeze(gather(best, broadcast_to(as_value(k - 1), Shape(best.rank(), 1)), 1), 1);
  const Value last_row = segments.expand(last, x.size(0));
  const Value bar = segments.expand(gather(x, valid_within(last, x.size(0)), 0), x.size(0));
  const auto is_above = [](const Value& a, const Value& b) { return (a > b) | (isnan(a) & ~isnan(b)); };
  const Value is_better = options.largest ? is_above(x, bar) : is_above(bar, x);
  const Value is_worse = options.largest ? is_above(bar, x) : is_above(x, bar);
  const Value is_earlier = index_along(x.shape(), 0) <= last_row;
  return *is_inside(x, segments) & (as_value(k) > 0) &
         ((last_row < 0) | is_better | (~is_worse & is_earlier));
}

TopK ragged_top_k(const Value& x, const Dim& k, const Segments& segments, const TopKOptions& options) {
  const Value best = best_rows(x, k, segments, options);
  Shape flat = x.shape();
  flat[0] = best.size(0) * k;
  const Value values = rearrange(x, relabel(best, flat), is_among_best(x, k, segments, options));
  const DType type = x.dtype();
  // An 8-bit float saturates.
  const Value worst =
      literal(convert(options.largest ? lowest(type) : highest(type), compute_type(type), type), type);
  return {where(best >= 0, relabel(values, best.shape()), worst),
          convert(where(best >= 0, best - pad_rank(segments.starts(), best.rank()), -1), options.index_type)};
}

}  // namespace

// The values are copied by their indices, which keeps their bits and gives them their gradient.

TopK topk(const Value& x, const Dim& k, const Axis& axis, TopKOptions options, Where place) {
  const Call call("topk", place);
  if (axis.segments) return ragged_top_k(x, k, *axis.segments, options);
  const Value indices = best_indices(x, k, axis.index, options);
  return {gather(x, indices, axis.index), indices};
}

Value sort(const Value& x, const Axis& axis, Sort options, Where place) {
  const Call call("sort", place);
  if (axis.segments) return in_order(x, sorted_rows(x, *axis.segments, options), *axis.segments);
  return gather(x, argsort(x, axis, options), axis.index);
}

Value argsort(const Value& x, const Axis& axis, Sort options, Where place) {
  const Call call("argsort", place);
  if (!axis.segments) {
    return best_indices(x, pad_rank(x, 1).size(axis.index), axis.index,
                        {options.descending, options.index_type});
  }
  const Value rows = sorted_rows(x, *axis.segments, options);
  const Value starts = index_along({x.size(0)}, 0) - axis.segments->positions(x.size(0));
  return convert(where(rows >= 0, rows - pad_rank(starts, x.rank()), -1), options.index_type);
}

}  // namespace kerf
