// Random scatters that choose, cutoffs, buckets and random numbers.
#include <fmt/core.h>

#include <algorithm>

#include "kerf/kerf.hpp"
#include "oracle/draft.hpp"

namespace kerf::oracle {
namespace {

const Array& whole_input(Draft& d, DType type, const Extents& extents, std::int64_t low, std::int64_t high) {
  std::vector<Real> elements(test::element_count(sizes_of(extents)));
  for (Real& element : elements) element = d.between(low, high);
  return d.input(type, extents, elements);
}

void add_choosing_scatter(Draft& d, const Array& x, int axis) {
  Extents extents = x.extents();
  extents[axis] = d.any_size();
  const bool is_put = d.one_in(2);
  const Array& index = whole_input(d, d.one_of<DType>({i32, i64}), is_put ? Extents{extents[axis]} : extents,
                                   -1, x.sizes[axis] - 1);
  const Array& source = d.input(x.dtype, extents);
  const auto combine = d.one_of<Combine>({Combine::assign, Combine::max, Combine::min});
  const std::vector<Sizes> source_rows = rows_along(source.sizes, axis);
  Cells cells(x.cells.size());
  for (std::size_t number = 0; const Sizes& row : rows_along(x.sizes, axis)) {
    const Sizes& from = source_rows[number++];
    for (std::size_t target = 0; target < row.size(); ++target) {
      Cells rivals{x.cells[row[target]]};
      for (std::size_t i = 0; i < from.size(); ++i) {
        if (d.tape[index.cells[is_put ? i : from[i]]].is(target)) rivals.push_back(source.cells[from[i]]);
      }
      const Order order = combine == Combine::max ? Order::descending : Order::nan_then_ascending;
      cells[row[target]] = combine == Combine::assign
                               ? d.tape.copy(rivals.back())
                               : chosen(d.tape, rivals, contenders(d.tape, rivals, order, 1)[0]);
    }
  }
  const Value value = is_put ? put(x.value, index.value, source.value, axis, {combine})
                             : scatter(x.value, index.value, source.value, axis, {combine});
  d.add(fmt::format("{} by rule {} (axis {})", is_put ? "put" : "scatter", static_cast<int>(combine), axis),
        {&x, &index, &source}, {value, x.dtype, x.sizes, cells});
}

void add_cutoff(Draft& d, const Array& like, int axis) {
  if (like.sizes[axis] == 0) return;
  const Array& x = whole_input(d, like.dtype, like.extents(), 0, 9);
  const Array& weights = whole_input(d, d.one_of<DType>({i32, f32}), like.extents(), 0, 3);
  // No sum of the float weights is close to their target.
  const double target = static_cast<double>(d.between(0, 2 * like.sizes[axis])) + 0.5;
  Cells cells;
  for (const Sizes& row : rows_along(x.sizes, axis)) {
    std::multimap<Real, Real, std::greater<>> largest_first;
    for (const std::int64_t at : row)
      largest_first.emplace(d.tape[x.cells[at]].low, d.tape[weights.cells[at]].low);
    auto last = largest_first.begin();
    for (Real total = last->second; total < target && std::next(last) != largest_first.end();)
      total += (++last)->second;
    cells.push_back(d.tape.add(x.dtype, last->first));
  }
  Sizes sizes = x.sizes;
  sizes.erase(sizes.begin() + axis);
  d.add(fmt::format("cutoff at {} (axis {})", target, axis), {&x, &weights},
        {cutoff(x.value, weights.value, target, axis), x.dtype, sizes, cells});
}

void add_bucket(Draft& d, const Array& like, int axis) {
  const Size bins = d.size_that_is(d.between(0, 5));
  const Array& ids = whole_input(d, d.one_of<DType>({i32, i64}), {like.size(axis)}, -1, bins.n - 1);
  const Buckets buckets = bucket(ids.value, bins.dim);
  Sizes counts(bins.n);
  Cells cells;
  for (const Cell cell : ids.cells) {
    const auto id = static_cast<std::int64_t>(d.tape[cell].low);
    cells.push_back(d.tape.add(i32, id < 0 ? -1 : counts[id]++));
  }
  d.add("ranks of bucket", {&ids}, {buckets.rank, i32, ids.sizes, cells});
  cells.clear();
  for (const std::int64_t count : counts) cells.push_back(d.tape.add(i32, count));
  d.add("counts of bucket", {&ids}, {buckets.counts, i32, {bins.n}, cells});
}

/// Philox4x32-10, from its paper.
std::uint32_t philox_word(std::uint64_t seed, std::uint64_t counter) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); };
  std::array<std::uint32_t, 4> words{low(counter >> 2), high(counter >> 2), 0, 0};
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * words[2];
    words = {high(second) ^ words[1] ^ (low(seed) + round * 0x9E3779B9), low(second),
             high(first) ^ words[3] ^ (high(seed) + round * 0xBB67AE85), low(first)};
  }
  return words.at(counter & 3);
}

void add_uniform(Draft& d, const Array& like, int /*axis*/) {
  const Array& seed = d.input(i64, {});
  const Array& counters = d.input(i64, like.extents());
  Cells cells;
  for (const Cell counter : counters.cells) {
    const std::uint32_t word = philox_word(bits_of(d.tape[seed.cells[0]].low), bits_of(d.tape[counter].low));
    cells.push_back(d.tape.add(f32, ((word >> 9) + 0.5L) * 0x1p-23L));
  }
  d.add("uniform", {&seed, &counters}, {uniform(seed.value, counters.value), f32, like.sizes, cells});
}

}  // namespace

void add_serving_op(Draft& d, const Array& x) {
  if (x.rank() == 0 || x.dtype == boolean) return;
  const int axis = d.any_axis(x);
  d.one_of<void (*)(Draft&, const Array&, int)>({add_choosing_scatter, add_choosing_scatter,
                                                 add_choosing_scatter, add_cutoff, add_bucket, add_uniform})(
      d, x, axis);
}

}  // namespace kerf::oracle
