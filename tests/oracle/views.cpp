// Random views and indexing, with sizes that are often symbolic.
#include "kerf/views.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kerf/indexing.hpp"
#include "oracle/draft.hpp"

namespace kerf::oracle {
namespace {

const Array& add_copy(Draft& d, const std::string& op, const Operands& operands, const Value& value,
                      const Sizes& sizes, Cells cells) {
  for (Cell& cell : cells) cell = d.tape.copy(cell);
  return d.add(op, operands, {value, operands[0]->dtype, sizes, cells}, true);
}

/// An array like `x` but for one axis, whose row of each number is `row(number, that row of x)`.
template <class Row>
Array with_rows(const Array& x, const Value& value, int axis, std::int64_t length, const Row& row) {
  Array result{value, x.dtype, x.sizes, {}};
  result.sizes[axis] = length;
  result.cells.resize(test::element_count(result.sizes));
  const std::vector<Sizes> from = rows_along(x.sizes, axis);
  const std::vector<Sizes> to = rows_along(result.sizes, axis);
  for (std::size_t number = 0; number < to.size(); ++number) {
    const Cells cells = row(number, cells_at(x.cells, from[number]));
    for (std::int64_t i = 0; i < length; ++i) result.cells[to[number][i]] = cells.at(i);
  }
  return result;
}

/// Elements `first`, `first + step`, ... of each row, and `fill` beyond its ends.
const Array& add_run(Draft& d, const std::string& op, const Array& x, const Value& value, int axis,
                     std::int64_t first, std::int64_t length, std::int64_t step = 1, Real fill = 0) {
  const Array result = with_rows(x, value, axis, length, [&](std::size_t, const Cells& row) {
    Cells cells;
    for (std::int64_t at = first; std::ssize(cells) < length; at += step)
      cells.push_back(at >= 0 && at < std::ssize(row) ? row[at] : d.tape.add(x.dtype, fill));
    return cells;
  });
  return add_copy(d, fmt::format("{} (axis {}, from {} by {})", op, axis, first, step), {&x}, value,
                  result.sizes, result.cells);
}

void add_slice(Draft& d, const Array& x, int axis) {
  const auto [dim, n] = x.size(axis);
  const auto bound = [&](const Size& usual) {
    if (d.one_in(2)) return usual;
    return d.one_in(2)
               ? d.size_that_is(d.between(-n - 1, n + 1))
               : d.one_of<Size>({{dim / 2, n / 2}, {dim - 1, n - 1}, {dim - 3, n - 3}, {dim % 3, n % 3}});
  };
  const auto place = [&](std::int64_t i) { return std::clamp<std::int64_t>(i < 0 ? i + n : i, 0, n); };
  const Size start = bound({0, 0});
  const Size stop = bound({to_end, n});
  const int step = d.one_of<int>({1, 1, 1, 2, 3});
  const std::int64_t span = std::max<std::int64_t>(place(stop.n) - place(start.n), 0);
  add_run(d, fmt::format("slice {} to {}", to_string(start.dim), to_string(stop.dim)), x,
          slice(x.value, axis, start.dim, stop.dim, step), axis, place(start.n), (span + step - 1) / step,
          step);
}

void add_pad(Draft& d, const Array& x, int axis) {
  const std::int64_t n = x.sizes[axis];
  const Size before = d.size_that_is(d.between(-n / 2, 2));
  const Size after = d.size_that_is(d.between(-n / 2, 2));
  const auto fill = d.between(0, 1);
  add_run(d, "pad", x, pad(x.value, axis, before.dim, after.dim, fill), axis, -before.n,
          n + before.n + after.n, 1, fill);
}

void add_flip(Draft& d, const Array& x, int axis) {
  add_run(d, "flip", x, flip(x.value, axis), axis, x.sizes[axis] - 1, x.sizes[axis], -1);
}

void add_chunks(Draft& d, const Array& x, int axis) {
  const std::int64_t n = x.sizes[axis];
  const std::int64_t count = d.between(1, 3);
  const std::int64_t size = (n + count - 1) / count;
  std::int64_t start = 0;
  for (const Value& part : chunk(x.value, count, axis)) {
    add_run(d, "chunk", x, part, axis, start, std::min(size, n - start));
    start = std::min(start + size, n);
  }
}

void add_select(Draft& d, const Array& x, int axis) {
  const std::int64_t n = x.sizes[axis];
  if (n == 0) return;
  const Size index = d.size_that_is(d.between(-n, n - 1));
  Cells cells;
  for (const Sizes& row : rows_along(x.sizes, axis)) cells.push_back(x.cells[row[(index.n + n) % n]]);
  Sizes sizes = x.sizes;
  sizes.erase(sizes.begin() + axis);
  add_copy(d, fmt::format("select (axis {}, at {})", axis, index.n), {&x}, select(x.value, axis, index.dim),
           sizes, cells);
}

void add_cat(Draft& d, const Array& x, int axis) {
  Extents extents = x.extents();
  extents[axis] = d.any_size();
  const Array& y = d.one_in(3) ? x : d.input(x.dtype, extents);
  const Operands parts = d.one_in(2) ? Operands{&x, &y} : Operands{&y, &x};
  const std::vector<Sizes> later = rows_along(parts[1]->sizes, axis);
  const Value value = cat({parts[0]->value, parts[1]->value}, axis);
  const Array result =
      with_rows(*parts[0], value, axis, x.sizes[axis] + y.sizes[axis], [&](std::size_t number, Cells row) {
        for (const std::int64_t place : later[number]) row.push_back(parts[1]->cells[place]);
        return row;
      });
  add_copy(d, fmt::format("cat (axis {})", axis), parts, value, result.sizes, result.cells);
}

/// Cuts an axis to a multiple of a size, and makes two axes of it.
void add_folding(Draft& d, const Array& x, int axis) {
  const auto [dim, n] = x.size(axis);
  const Size part = d.size_that_is(d.between(1, 3));
  const Size rest{dim / part.dim, n / part.n};
  const Array& cut =
      add_run(d, "slice", x, slice(x.value, axis, 0, rest.dim * part.dim), axis, 0, rest.n * part.n);
  Extents extents = x.extents();
  extents[axis] = rest;
  extents.insert(extents.begin() + axis + d.between(0, 1), part);
  const Array& folded =
      add_copy(d, "reshape", {&cut}, reshape(cut.value, shape_of(extents)), sizes_of(extents), cut.cells);
  if (d.one_in(2)) add_cat(d, folded, axis + static_cast<int>(d.between(0, 1)));
}

/// Makes one axis of two.
void add_merging(Draft& d, const Array& x, int axis) {
  if (axis == 0) return;
  Extents extents = x.extents();
  extents[axis - 1] = {extents[axis - 1].dim * extents[axis].dim, extents[axis - 1].n * extents[axis].n};
  extents.erase(extents.begin() + axis);
  if (extents.size() == 1) extents[0].dim = -1;
  add_copy(d, "reshape", {&x}, reshape(x.value, shape_of(extents)), sizes_of(extents), x.cells);
}

/// Moves an axis to the end.
void add_permute(Draft& d, const Array& x, int axis) {
  std::vector<int> order;
  Sizes sizes;
  for (int i = 0; i < x.rank(); ++i) {
    order.push_back(i == x.rank() - 1 ? axis : i < axis ? i : i + 1);
    sizes.push_back(x.sizes[order.back()]);
  }
  Cells cells;
  for (const Sizes& row : rows_along(x.sizes, axis)) {
    for (const std::int64_t place : row) cells.push_back(x.cells[place]);
  }
  add_copy(d, fmt::format("permute (axis {} last)", axis), {&x}, permute(x.value, order), sizes, cells);
}

void add_broadcast(Draft& d, const Array& x) {
  Extents extents = x.extents();
  extents.insert(extents.begin(), d.any_size());
  add_copy(d, "broadcast_to", {&x}, broadcast_to(x.value, shape_of(extents)), sizes_of(extents),
           x.spread_to(sizes_of(extents)));
}

const Array& indices_into(Draft& d, std::int64_t length, const Extents& extents) {
  std::vector<Real> indices(test::element_count(sizes_of(extents)));
  for (Real& index : indices) index = d.between(-1, length - 1);
  return d.input(d.one_of<DType>({i32, i64}), extents, indices);
}

}  // namespace

void add_view(Draft& d, const Array& x) {
  if (x.rank() == 0 || d.one_in(16)) {
    add_broadcast(d, x);
    return;
  }
  const int axis = d.any_axis(x);
  d.one_of<void (*)(Draft&, const Array&, int)>({add_slice, add_slice, add_pad, add_flip, add_chunks,
                                                 add_select, add_cat, add_cat, add_folding, add_folding,
                                                 add_merging, add_permute})(d, x, axis);
}

void add_indexing(Draft& d, const Array& x) {
  if (x.rank() == 0 || x.dtype == boolean) return;
  const int axis = d.any_axis(x);
  Extents extents = x.extents();
  extents[axis] = d.any_size();
  const bool is_take = d.one_in(3);
  const Array& index = indices_into(d, x.sizes[axis], is_take ? Extents{extents[axis]} : extents);
  const std::vector<Sizes> rows = rows_along(sizes_of(extents), axis);
  const auto index_at = [&](std::size_t row, std::int64_t i) {
    return static_cast<std::int64_t>(d.tape[index.cells[is_take ? i : rows[row][i]]].low);
  };
  const std::int64_t count = extents[axis].n;
  if (is_take || d.one_in(2)) {
    const Value value = is_take ? take(x.value, index.value, axis) : gather(x.value, index.value, axis);
    d.add(fmt::format("{} (axis {})", is_take ? "take" : "gather", axis), {&x, &index},
          with_rows(x, value, axis, count, [&](std::size_t number, const Cells& row) {
            Cells cells;
            for (std::int64_t i = 0; i < count; ++i)
              cells.push_back(index_at(number, i) < 0 ? d.tape.add(x.dtype, 0)
                                                      : d.tape.copy(row[index_at(number, i)]));
            return cells;
          }));
    return;
  }
  // The source may be longer than the index.
  extents[axis] = d.size_that_is(count + d.between(0, 2));
  const Array& source = d.input(x.dtype, extents);
  const std::vector<Sizes> source_rows = rows_along(source.sizes, axis);
  d.add(fmt::format("scatter_add (axis {})", axis), {&x, &index, &source},
        with_rows(x, scatter_add(x.value, index.value, source.value, axis), axis, x.sizes[axis],
                  [&](std::size_t number, Cells row) {
                    for (std::int64_t target = 0; target < std::ssize(row); ++target) {
                      Cells terms{row[target]};
                      for (std::int64_t i = 0; i < count; ++i) {
                        if (index_at(number, i) == target)
                          terms.push_back(source.cells[source_rows[number][i]]);
                      }
                      row[target] = sum_of(d.tape, x.dtype, terms);
                    }
                    return row;
                  }));
}

}  // namespace kerf::oracle
