// Random ops that change, sort and search segments.
#include "kerf/ragged.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kerf/sorting.hpp"
#include "oracle/lanes.hpp"

namespace kerf::oracle {
namespace {

/// The cells of each row of one segment.
using Segment = std::vector<Cells>;

/// An array with segments that have a count.
struct Jagged {
  const Array& array;
  Lanes lanes;

  kerf::Ragged value() const { return {array.value, *lanes.along.segments}; }
  Size count() const { return lanes.totals->front(); }
  std::int64_t width() const { return test::element_count({array.sizes.begin() + 1, array.sizes.end()}); }
  Segment segment(std::int64_t number) const {
    Segment rows;
    for (auto row = lanes.spans[number].start; row < lanes.spans[number].end; ++row)
      rows.emplace_back(array.cells.begin() + row * width(), array.cells.begin() + (row + 1) * width());
    return rows;
  }
};

const Array& integers(Draft& d, const Size& count, std::int64_t low, std::int64_t high) {
  std::vector<Real> elements(count.n);
  for (Real& element : elements) element = d.between(low, high);
  return d.input(d.one_of<DType>({i32, i64}), {count}, elements);
}

std::int64_t integer_at(const Draft& d, const Array& x, std::int64_t place) {
  return static_cast<std::int64_t>(d.tape[x.cells[place]].low);
}

/// A new input like `x` but for its rows, with segments of these lengths and a gap after them.
Jagged with_lengths(Draft& d, const Jagged& x, const Array& lengths) {
  std::vector<Span> spans;
  std::int64_t end = 0;
  for (std::int64_t i = 0; i < x.count().n; ++i, end = spans.back().end)
    spans.push_back({end, end + integer_at(d, lengths, i)});
  Extents extents = x.array.extents();
  extents[0] = d.size_that_is(end + d.between(0, 2));
  return {d.input(x.array.dtype, extents),
          {Segments::from_lengths(lengths.value), "", {}, {}, x.lanes.totals, spans}};
}

/// Adds the offsets of a result, and its values: `segment(number)` end to end, and `fill` up to the capacity.
template <class MakeSegment>
void add_segments(Draft& d, const std::string& op, const Operands& operands, const Jagged& x,
                  const kerf::Ragged& result, std::int64_t count, std::int64_t capacity,
                  const MakeSegment& segment, Real fill = 0) {
  std::vector<Segment> segments;
  Cells offsets{d.tape.add(i64, 0)};
  for (std::int64_t number = 0, end = 0; number < count; ++number) {
    end += std::ssize(segments.emplace_back(segment(number)));
    offsets.push_back(d.tape.add(i64, end));
  }
  d.add("offsets of " + op, {}, {result.segments.offsets(), i64, {count + 1}, offsets});

  Array values{result.values, x.array.dtype, x.array.sizes, {}};
  values.sizes[0] = capacity;
  for (const Segment& rows : segments) {
    for (const Cells& row : rows)
      std::ranges::transform(row, std::back_inserter(values.cells), [&](Cell c) { return d.tape.copy(c); });
  }
  while (std::ssize(values.cells) < capacity * x.width())
    values.cells.push_back(d.tape.add(values.dtype, fill));
  d.add(fmt::format("{} ({})", op, x.lanes.text), operands, values);
}

void add_ragged_cat(Draft& d, const Jagged& x) {
  const Jagged y = with_lengths(d, x, integers(d, x.count(), 0, 3));
  const bool comes_first = d.one_in(2);
  const Jagged& a = comes_first ? x : y;
  const Jagged& b = comes_first ? y : x;
  add_segments(d, "ragged cat", {&a.array, &b.array}, x, cat({a.value(), b.value()}), x.count().n,
               a.array.sizes[0] + b.array.sizes[0], [&](std::int64_t number) {
                 Segment rows = a.segment(number);
                 std::ranges::copy(b.segment(number), std::back_inserter(rows));
                 return rows;
               });
}

/// Splits into two parts that may leave rows over, and adds one of them.
void add_ragged_split(Draft& d, const Jagged& x) {
  std::array<std::vector<Real>, 2> lengths;
  for (const auto [start, end] : x.lanes.spans) {
    const std::int64_t first = d.between(0, end - start);
    lengths[0].push_back(first);
    lengths[1].push_back(d.between(0, end - start - first));
  }
  const std::array parts{with_lengths(d, x, d.input(i32, {x.count()}, lengths[0])),
                         with_lengths(d, x, d.input(i64, {x.count()}, lengths[1]))};
  const auto results = split(x.value(), {parts[0].value().segments, parts[1].value().segments},
                             {parts[0].array.value.size(0), parts[1].array.value.size(0)});
  const std::int64_t part = d.between(0, 1);
  add_segments(d, fmt::format("part {} of a ragged split", part), {&x.array}, x, results[part], x.count().n,
               parts[part].array.sizes[0], [&](std::int64_t number) {
                 const Segment rows = x.segment(number);
                 const auto first = rows.begin() + part * static_cast<std::int64_t>(lengths[0][number]);
                 return Segment(first, first + static_cast<std::int64_t>(lengths[part][number]));
               });
}

void add_ragged_take(Draft& d, const Jagged& x) {
  const Array& index = integers(d, d.size_that_is(d.between(0, 4)), -1, x.count().n - 1);
  const auto segment = [&](std::int64_t number) {
    return integer_at(d, index, number) < 0 ? Segment() : x.segment(integer_at(d, index, number));
  };
  std::int64_t rows = d.between(0, 2);
  for (std::int64_t number = 0; number < index.sizes[0]; ++number) rows += std::ssize(segment(number));
  add_segments(d, "ragged take", {&x.array, &index}, x,
               take(x.value(), index.value, d.size_that_is(rows).dim), index.sizes[0], rows, segment);
}

void add_ragged_slice(Draft& d, const Jagged& x) {
  const Array& starts = integers(d, x.count(), -3, 2);
  const std::int64_t stop = d.one_of<int>({-2, -1, 0, 1, 3, 100});
  add_segments(d, fmt::format("ragged slice to {}", stop), {&x.array, &starts}, x,
               slice(x.value(), starts.value, stop), x.count().n, x.array.sizes[0], [&](std::int64_t number) {
                 const Segment rows = x.segment(number);
                 const auto place = [&](std::int64_t i) {
                   return rows.begin() +
                          std::clamp<std::int64_t>(i < 0 ? i + std::ssize(rows) : i, 0, std::ssize(rows));
                 };
                 const auto first = place(integer_at(d, starts, number));
                 return Segment(first, std::max(first, place(stop)));
               });
}

void add_compaction(Draft& d, const Jagged& x) {
  const Array& marks = integers(d, x.array.size(0), 0, 2);
  const std::int64_t fill = d.between(0, 1);
  add_segments(
      d, "compact", {&x.array, &marks}, x, compact(x.value(), marks.value > 0, fill), x.count().n,
      x.array.sizes[0],
      [&](std::int64_t number) {
        Segment kept;
        for (auto place = x.lanes.spans[number].start; const Cells& row : x.segment(number)) {
          if (integer_at(d, marks, place++) > 0) kept.push_back(row);
        }
        return kept;
      },
      fill);
}

void add_ragged_sort(Draft& d, const Jagged& x) {
  const bool descending = d.one_in(2);
  const bool gives_indices = d.one_in(3);
  const DType type = gives_indices ? i32 : x.array.dtype;
  Cells cells(x.array.cells.size());
  for (const Sizes& places : x.lanes.places) {
    const Cells lane = cells_at(x.array.cells, places);
    const auto marks =
        contenders(d.tape, lane, descending ? Order::descending : Order::ascending, lane.size());
    for (std::size_t i = 0; i < lane.size(); ++i)
      cells[places[i]] =
          gives_indices ? d.tape.add(i32, positions_of(marks[i])) : chosen(d.tape, lane, marks[i]);
  }
  for (const std::int64_t gap : x.lanes.gaps) cells[gap] = d.tape.add(type, gives_indices ? -1 : 0);
  const Value value = gives_indices ? argsort(x.array.value, x.lanes.along, {descending})
                                    : sort(x.array.value, x.lanes.along, {descending});
  d.add(fmt::format("{} sort ({})", descending ? "descending" : "ascending", x.lanes.text), {&x.array},
        {value, type, x.array.sizes, cells});
}

void add_ragged_top_k(Draft& d, const Jagged& x) {
  const Size k = d.size_that_is(d.between(1, 4));
  Array result{topk(x.array.value, k.dim, x.lanes.along).values, x.array.dtype, x.array.sizes, {}};
  result.sizes[0] = k.n;
  result.sizes.insert(result.sizes.begin(), x.count().n);
  result.cells.resize(test::element_count(result.sizes));
  const Real worst = is_float(result.dtype) ? -infinity : limits_of(result.dtype).low;
  for (std::size_t number = 0; const Sizes& row : rows_along(result.sizes, 1)) {
    const Cells lane = cells_at(x.array.cells, x.lanes.places[number++]);
    const auto marks = contenders(d.tape, lane, Order::descending, std::min(lane.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      result.cells[row[i]] =
          i < lane.size() ? chosen(d.tape, lane, marks[i]) : d.tape.add(result.dtype, worst);
  }
  d.add(fmt::format("topk ({})", x.lanes.text), {&x.array}, result);
}

/// Searches new keys, which rise by 0 or 1 in the segments of `x`.
void add_ragged_search(Draft& d, const Jagged& x) {
  if (x.array.rank() != 1) return;
  std::vector<Real> keys(x.array.sizes[0]);
  for (const auto [start, end] : x.lanes.spans) {
    for (auto at = start; at < end; ++at) keys[at] = (at == start ? 0 : keys[at - 1]) + d.between(0, 1);
  }
  const Jagged sorted{d.input(x.array.dtype, x.array.extents(), keys), x.lanes};
  const Jagged queries = with_lengths(d, x, integers(d, x.count(), 0, 3));
  const bool right = d.one_in(2);
  Cells cells(queries.array.cells.size(), d.tape.add(i32, -1));
  for (std::size_t number = 0; const auto [start, end] : queries.lanes.spans) {
    const Span own = x.lanes.spans[number++];
    for (auto at = start; at < end; ++at) {
      const Range query = d.tape[queries.array.cells[at]];
      const auto comes_before = [&](Real key) {
        return query.is_nan() || key < query.low || (right && key == query.low);
      };
      cells[at] =
          d.tape.add(i32, std::count_if(keys.begin() + own.start, keys.begin() + own.end, comes_before));
    }
  }
  d.add(fmt::format("searchsorted ({})", x.lanes.text), {&sorted.array, &queries.array},
        {searchsorted(sorted.value(), queries.value(), {right}), i32, queries.array.sizes, cells});
}

}  // namespace

void add_ragged(Draft& d, const Array& x) {
  if (x.rank() == 0 || x.dtype == boolean || x.sizes[0] > 40) return;
  const Jagged jagged{x, ragged_lanes(d, x)};
  if (!jagged.lanes.totals) return;
  d.one_of<void (*)(Draft&, const Jagged&)>({add_ragged_cat, add_ragged_split, add_ragged_take,
                                             add_ragged_slice, add_compaction, add_ragged_sort,
                                             add_ragged_top_k, add_ragged_search})(d, jagged);
}

}  // namespace kerf::oracle
