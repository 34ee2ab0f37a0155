// Cat, split, slice and take of ragged tensors. Each row finds its partner from a few numbers per segment.
#include "kerf/ragged.hpp"

#include "dsl/ops/moves.hpp"
#include "kerf/grad.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"

namespace kerf {
using namespace dsl;
namespace {

Dim rows_of(const Ragged& x) {
  if (x.values.rank() == 0) fail("the values have rank 0, but segments run along axis 0");
  return x.values.size(0);
}

/// The rows of a ragged tensor, each of which knows its segment.
class Rows {
 public:
  Rows(Segments segments, Dim count) : segments_(std::move(segments)), count_(std::move(count)) {}

  /// The number of each row, plus an amount for its segment.
  Value shifted(const Value& by) const { return index_along({count_}, 0) + segments_.expand(by, count_); }
  Value are_before(const Value& ends) const {
    return index_along({count_}, 0) < segments_.expand(ends, count_);
  }
  Value are_inside() const { return *is_inside(index_along({count_}, 0), segments_); }

  /// Where the rows go if each segment moves `by` its own amount.
  Value partners(const Value& by) const { return where(are_inside(), shifted(by), -1); }
  /// The same if only the rows from `first` up to `end` move.
  Value partners(const Value& by, const Value& first, const Value& end) const {
    return where(are_inside() & !are_before(first) & are_before(end), shifted(by), -1);
  }

 private:
  Segments segments_;
  Dim count_;
};

/// The offsets that the segments would have if they lay in order from row 0 on.
Value packed_offsets(const Segments& segments) {
  if (ValueAccess::form(segments) == SegmentForm::packed_info) return offsets_from(segments.lengths());
  const Value offsets = segments.offsets();
  return ValueAccess::form(segments) == SegmentForm::lengths ? offsets : offsets - narrow(offsets, 0, 0, 1);
}

Value all_but_last(const Value& offsets) { return narrow(offsets, 0, 0, offsets.size(0) - 1); }

Value per_segment(const Value& bound, const Dim& count) {
  if (!is_integer(bound.dtype())) fail("a bound is {}, but must be an integer", to_string(bound.dtype()));
  return broadcast_to(convert(bound, i64), {count});
}

Value rows_at(const Value& x, const Value& valid_index) {
  return take(x, valid_within(valid_index, x.size(0)), 0);
}

/// The gradient of a take, whose result has its segments at `starts`. The copies of each row are read side by
/// side, and summed as a segment.
Value sum_of_copies(const Value& g, const Value& starts, const Value& index, const Segments& source,
                    const Dim& n) {
  const Dim count = require_count(source);
  const Dim capacity = g.size(0);
  const Value takers = argsort(index, 0, {.index_type = i64});
  const Value first_taker =
      searchsorted(gather(index, takers, 0), index_along({count + 1}, 0), {.index_type = i64});
  const Value times = narrow(first_taker, 0, 1, count) - all_but_last(first_taker);
  const Value offsets = minimum(offsets_from(source.expand(times, n)), as_value(capacity));
  const Segments copies = Segments::from_offsets(valid_within(offsets, capacity));
  const Value taker =
      Rows(copies, capacity).partners(source.expand(all_but_last(first_taker), n) - all_but_last(offsets));
  const Value row = rows_at(gather(starts, takers, 0), taker) + copies.expand(source.positions(n), capacity);
  return sum(rows_at(g, row), copies);
}

}  // namespace

Ragged cat(const std::vector<Ragged>& parts, Where place) {
  const Call call("cat", place);
  if (parts.empty()) fail("it needs at least one operand");
  const Dim count = require_count(parts[0].segments);
  Values values;
  std::vector<Segments> layouts;
  std::optional<Value> offsets;
  for (const Ragged& part : parts) {
    rows_of(part);
    values.push_back(part.values);
    const Value own = packed_offsets(layouts.emplace_back(with_count(part.segments, count)));
    offsets = offsets ? *offsets + own : own;
  }
  const Value all = cat(values, 0);
  const Segments joined = Segments::from_offsets(valid_within(*offsets, all.size(0)));
  const Rows rows(joined, all.size(0));

  std::optional<Value> from;
  Values to;
  Value first = all_but_last(*offsets);
  Dim base = 0;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Value by = first - layouts[k].starts();
    to.push_back(Rows(layouts[k], values[k].size(0)).partners(by));
    const Value own = rows.shifted(as_value(base) - by);
    from = from ? where(rows.are_before(first), *from, own) : own;
    first = first + layouts[k].lengths();
    base = base + values[k].size(0);
  }
  return {rearrange(all, where(rows.are_inside(), *from, -1), cat(to, 0)), joined};
}

std::vector<Ragged> split(const Ragged& x, const std::vector<Segments>& parts, const Shape& rows,
                          Where place) {
  const Call call("split", place);
  if (parts.size() != rows.size())
    fail("there are {} parts, but {} numbers of rows", parts.size(), rows.size());
  const Rows whole(x.segments, rows_of(x));
  const Dim count = require_count(x.segments);
  Value taken = broadcast_to(0, {count});
  std::vector<Ragged> results;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Segments layout = with_count(parts[k], count);
    const Value first = x.segments.starts() + taken;
    taken = at_most(taken + layout.lengths(), x.segments.lengths(), Limit::segment);
    const Value by = layout.starts() - first;
    results.push_back({rearrange(x.values, Rows(layout, rows[k]).partners(-by),
                                 whole.partners(by, first, x.segments.starts() + taken)),
                       parts[k]});
  }
  return results;
}

Ragged slice(const Ragged& x, const Value& start, const Value& stop, Where place) {
  const Call call("slice", place);
  const Dim n = rows_of(x);
  const Value lengths = x.segments.lengths();
  const auto row_at = [&](const Value& given) {
    const Value bound = per_segment(given, lengths.size(0));
    return x.segments.starts() + clamp(where(bound < 0, bound + lengths, bound), 0, lengths);
  };
  const Value first = row_at(start);
  const Value end = maximum(row_at(stop), first);
  const Value offsets = offsets_from(end - first);
  const Segments kept = Segments::from_offsets(valid_within(offsets, n));
  const Value by = all_but_last(offsets) - first;
  return {rearrange(x.values, Rows(kept, n).partners(-by), Rows(x.segments, n).partners(by, first, end)),
          kept};
}

Ragged take(const Ragged& x, const Value& index, const Dim& capacity, Where place) {
  const Call call("take", place);
  const Dim n = rows_of(x);
  if (index.rank() != 1) fail("the index has shape {}, but must have rank 1", to_string(index.shape()));
  const Value wanted = offsets_from(gather(x.segments.lengths(), index, 0));
  const Value total = at_most(select(wanted, 0, -1), as_value(capacity), Limit::capacity);
  const Value offsets = require_nonnegative(minimum(wanted, total), capacity, "a nonnegative capacity");
  const Segments taken = Segments::from_offsets(valid_within(offsets, capacity));
  const Value by = gather(starts_within(x.segments, n), index, 0) - all_but_last(wanted);
  const Value values = rows_at(x.values, Rows(taken, capacity).partners(by));
  if (!is_float(values.dtype()) || ValueAccess::graph(x.values)->is_free) return {values, taken};
  const auto rule = [&](const Values& g) {
    return Values{sum_of_copies(g[0], all_but_last(wanted), index, x.segments, n)};
  };
  return {custom_gradient({values}, {x.segments.mask(x.values)}, rule)[0], taken};
}

}  // namespace kerf
