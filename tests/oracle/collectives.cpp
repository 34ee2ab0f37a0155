// Random scans, reductions, norms and sorts. Each result is computed afresh from all the elements that it
// depends on, so that its range allows for any order of combination.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/scans.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"
#include "oracle/lanes.hpp"

namespace kerf::oracle {
namespace {

struct Fold {
  std::string name;
  Cell (*compute)(Tape&, DType, const Cells&);
  Value (*reduce)(const Value&, const Axis&, Reduce, Where);
  Value (*scan)(const Value&, const Axis&, const Scan&, Where);
  /// The dtype of its result for integers and booleans, if that is not their own.
  std::optional<DType> for_integers = {};

  DType type_for(DType type) const { return is_float(type) ? type : for_integers.value_or(type); }
};

Fold any_fold(Draft& d) {
  return d.one_of<Fold>({{"sum", sum_of, sum, cumsum, i64},
                         {"sum", sum_of, sum, cumsum, i64},
                         {"product", product_of, prod, cumprod, i64},
                         {"maximum", largest_of, amax, cummax},
                         {"minimum", smallest_of, amin, cummin},
                         {"logsumexp", log_sum_of, logsumexp, logcumsumexp, f32}});
}

Cells lane_of(Draft& d, const Array& x, const Sizes& places, DType type) {
  Cells cells = cells_at(x.cells, places);
  for (Cell& cell : cells) cell = converted(d.tape, cell, type);
  return cells;
}

/// Adds a result of the shape of the first operand: `compute(number)` in each lane, and 0 in the gaps.
template <class Compute>
void add_per_element(Draft& d, const std::string& op, const Operands& operands, const Lanes& lanes,
                     const Value& value, DType type, const Compute& compute) {
  Cells cells(operands[0]->cells.size());
  for (std::size_t number = 0; number < lanes.places.size(); ++number) {
    const Cells lane = compute(number);
    for (std::size_t i = 0; i < lanes.places[number].size(); ++i)
      cells[lanes.places[number][i]] = d.tape.copy(lane[i]);
  }
  for (const std::int64_t gap : lanes.gaps) {
    d.tape.ignore(operands[0]->cells[gap]);
    cells[gap] = d.tape.add(type, 0);
  }
  d.add(fmt::format("{} ({})", op, lanes.text), operands, {value, type, operands[0]->sizes, cells});
}

/// Adds a result that is `compute(number)` for each lane.
template <class Compute>
void add_per_lane(Draft& d, const std::string& op, const Operands& operands, const Lanes& lanes, bool keep,
                  const Value& value, DType type, const Compute& compute) {
  if (keep && lanes.along.segments) {
    add_per_element(d, op, operands, lanes, value, type,
                    [&](std::size_t number) { return Cells(lanes.places[number].size(), compute(number)); });
    return;
  }
  Cells cells;
  for (std::size_t number = 0; number < lanes.places.size(); ++number) cells.push_back(compute(number));
  for (const std::int64_t gap : lanes.gaps) d.tape.ignore(operands[0]->cells[gap]);
  Sizes sizes = sizes_of(*lanes.totals);
  if (keep) sizes.insert(sizes.begin() + lanes.along.index, 1);
  d.add(fmt::format("{} ({})", op, lanes.text), operands, {value, type, sizes, cells});
}

/// `compute(number, the places that the scan has visited)` for each element.
template <class Compute>
void add_per_prefix(Draft& d, const std::string& op, const Operands& operands, Lanes lanes,
                    const Scan& options, const Value& value, DType type, const Compute& compute) {
  for (Sizes& lane : lanes.places) {
    if (options.reverse) std::ranges::reverse(lane);
  }
  const std::string name =
      fmt::format("{}{}{}", options.exclusive ? "exclusive " : "", options.reverse ? "reverse " : "", op);
  add_per_element(d, name, operands, lanes, value, type, [&](std::size_t number) {
    const Sizes& lane = lanes.places[number];
    Cells cells;
    for (auto at = lane.begin(); at != lane.end(); ++at)
      cells.push_back(compute(number, Sizes(lane.begin(), options.exclusive ? at : at + 1)));
    return cells;
  });
}

/// Ties `result` to its whole lane. If an element there is not finite, the gradient of a scan that multiplies
/// may be NaN where it would be 0.
Cell entangled(Tape& tape, Cell result, const Cells& lane) {
  const bool is_sound = std::ranges::all_of(lane, [&](Cell x) { return tape[x].is_finite(); });
  std::vector<Slope> slopes{{result, 1}};
  for (const Cell x : lane) slopes.push_back({x, is_sound ? 0 : Range::anything()});
  return tape.add(tape.type_of(result), tape[result], slopes);
}

Scan any_direction(Draft& d) { return {.exclusive = d.one_in(3), .reverse = d.one_in(3)}; }

void add_reduction(Draft& d, const Array& x, const Lanes& lanes) {
  const Fold fold = d.one_in(6) ? Fold{"mean", mean_of, mean, nullptr, f32} : any_fold(d);
  const DType type = fold.type_for(x.dtype);
  const bool keep = !lanes.totals || d.one_in(2);
  add_per_lane(d, fold.name, {&x}, lanes, keep, fold.reduce(x.value, lanes.along, {keep}, Where::here()),
               type, [&](std::size_t number) {
                 return fold.compute(d.tape, type, lane_of(d, x, lanes.places[number], type));
               });
}

void add_winner(Draft& d, const Array& x, const Lanes& lanes) {
  if (!lanes.totals) return;
  const bool largest = d.one_in(2);
  const Value value = largest ? argmax(x.value, lanes.along) : argmin(x.value, lanes.along);
  add_per_lane(d, largest ? "argmax" : "argmin", {&x}, lanes, false, value, i32, [&](std::size_t number) {
    const Cells lane = cells_at(x.cells, lanes.places[number]);
    const Order order = largest ? Order::descending : Order::nan_then_ascending;
    return d.tape.add(i32, lane.empty() ? -1 : positions_of(contenders(d.tape, lane, order, 1)[0]));
  });
}

void add_scan(Draft& d, const Array& x, const Lanes& lanes) {
  const Fold fold = any_fold(d);
  const DType type = fold.type_for(x.dtype);
  Scan options = any_direction(d);
  Operands operands{&x};
  if (lanes.totals && d.one_in(3)) {
    operands.push_back(&d.input(type, *lanes.totals));
    options.init = operands[1]->value;
  }
  add_per_prefix(d, "scan of " + fold.name, operands, lanes, options,
                 fold.scan(x.value, lanes.along, options, Where::here()), type,
                 [&](std::size_t number, const Sizes& visited) {
                   Cells cells = lane_of(d, x, visited, type);
                   if (options.init) cells.insert(cells.begin(), operands[1]->cells[number]);
                   const Cell result = fold.compute(d.tape, type, cells);
                   Cells lane = cells_at(x.cells, lanes.places[number]);
                   if (options.init) lane.push_back(cells[0]);
                   const bool has_nan =
                       std::ranges::any_of(lane, [&](Cell c) { return d.tape[c].may_be_nan; });
                   const bool spreads = fold.name == "product" || (fold.name == "logsumexp" && has_nan);
                   return spreads ? entangled(d.tape, result, lane) : result;
                 });
}

void add_linear_scan(Draft& d, const Array& b, const Lanes& lanes) {
  if (!is_float(b.dtype) || b.sizes[lanes.along.index] > 8) return;
  const Array& a = d.input(b.dtype, b.extents());
  const Scan options = any_direction(d);
  add_per_prefix(d, "linear_scan", {&b, &a}, lanes, options,
                 linear_scan(a.value, b.value, lanes.along, options), b.dtype,
                 [&](std::size_t number, const Sizes& visited) {
                   Cells terms;
                   for (auto at = visited.begin(); at != visited.end(); ++at) {
                     Cells factors = cells_at(a.cells, {at + 1, visited.end()});
                     factors.push_back(b.cells[*at]);
                     terms.push_back(product_of(d.tape, b.dtype, factors));
                   }
                   Cells lane = cells_at(a.cells, lanes.places[number]);
                   // The first factor meets a state of 0, and its cotangent may overflow with this product.
                   lane.push_back(d.tape.detached(product_of(d.tape, b.dtype, lane)));
                   for (const Cell term : cells_at(b.cells, lanes.places[number])) lane.push_back(term);
                   return entangled(d.tape, sum_of(d.tape, b.dtype, terms), lane);
                 });
}

/// Scans positive numbers by a + b + k a b for a captured k, or by a maximum whose identity is a scalar.
void add_monoid_scan(Draft& d, const Array& like, const Lanes& lanes) {
  if (like.sizes[lanes.along.index] > 8) return;
  const bool captures = d.one_in(2);
  const Array& s = d.scalar(f32, captures ? 0.3L : -4);
  const Cell twice = plus(d.tape, s.cells[0], s.cells[0]);
  const Array& k = d.add("twice", {&s}, {2 * s.value, f32, {}, {twice}, Array::Kind::scalar});
  std::vector<Real> elements(like.cells.size());
  for (Real& element : elements) element = d.between(1, 32) / 16.0L;
  const Array& x = d.input(f32, like.extents(), elements);
  const Monoid monoid{{captures ? Value(0) : s.value}, [&](const Values& a, const Values& b) {
                        return Values{captures ? a[0] + b[0] + k.value * a[0] * b[0] : maximum(a[0], b[0])};
                      }};
  const Scan options = any_direction(d);
  const Value value = scan({x.value}, monoid, lanes.along, {options.exclusive, options.reverse})[0];
  add_per_prefix(
      d, "scan of a monoid", {&x, &k}, lanes, options, value, f32, [&](std::size_t, const Sizes& visited) {
        if (!captures)
          return visited.empty() ? s.cells[0] : largest_of(d.tape, f32, cells_at(x.cells, visited));
        Cell total = d.tape.add(f32, 0);
        for (const Cell next : cells_at(x.cells, visited))
          total = sum_of(d.tape, f32, {total, next, product_of(d.tape, f32, {twice, total, next})});
        return total;
      });
}

void add_shift_in_lanes(Draft& d, const Array& x, const Lanes& lanes) {
  const auto by = static_cast<int>(d.between(-2, 2));
  add_per_element(
      d, fmt::format("shift by {}", by), {&x}, lanes, shift(x.value, lanes.along, by, 1), x.dtype,
      [&](std::size_t number) {
        const Cells lane = cells_at(x.cells, lanes.places[number]);
        Cells cells;
        for (std::int64_t from = -by; cells.size() < lane.size(); ++from)
          cells.push_back(from >= 0 && from < std::ssize(lane) ? lane[from] : d.tape.add(x.dtype, 1));
        return cells;
      });
}

Cells less_largest(Tape& tape, DType type, Cells xs) {
  const Cell top = tape.detached(largest_of(tape, type, xs));
  for (Cell& x : xs) x = minus(tape, x, top);
  return xs;
}

void add_softmax(Draft& d, const Array& x, const Lanes& lanes) {
  const DType type = is_float(x.dtype) ? x.dtype : f32;
  const bool is_log = d.one_in(2);
  const Value value = is_log ? log_softmax(x.value, lanes.along) : softmax(x.value, lanes.along);
  add_per_element(d, is_log ? "log_softmax" : "softmax", {&x}, lanes, value, type, [&](std::size_t number) {
    Cells cells = less_largest(d.tape, type, lane_of(d, x, lanes.places[number], type));
    Cells weights;
    for (const Cell cell : cells) weights.push_back(applied(d.tape, "exp", cell));
    const Cell total = sum_of(d.tape, type, weights);
    for (std::size_t i = 0; i < cells.size(); ++i)
      cells[i] =
          is_log ? minus(d.tape, cells[i], applied(d.tape, "log", total)) : over(d.tape, weights[i], total);
    return cells;
  });
}

/// The error may grow with the distances between the elements, but not with their mean.
Cells centred(Tape& tape, DType type, const Cells& xs) {
  Cells cells = less_largest(tape, type, xs);
  const Real error = tape[smallest_of(tape, type, cells)].magnitude() * epsilon(type) * (xs.size() + 2);
  const Cell centre = plus(tape, mean_of(tape, type, cells), tape.add(type, {-error, error}));
  for (Cell& cell : cells) cell = minus(tape, cell, centre);
  return cells;
}

void add_norm(Draft& d, const Array& x, const Lanes& lanes) {
  const DType type = is_float(x.dtype) ? x.dtype : f32;
  const bool centres = !d.one_in(3);
  constexpr double small = 0x1p-16;
  const Value value =
      centres ? layer_norm(x.value, lanes.along, small) : rms_norm(x.value, lanes.along, small);
  add_per_element(d, centres ? "layer_norm" : "rms_norm", {&x}, lanes, value, type, [&](std::size_t number) {
    Cells cells = lane_of(d, x, lanes.places[number], type);
    if (cells.empty()) return cells;
    if (centres) cells = centred(d.tape, type, cells);
    Cells squares;
    for (const Cell cell : cells) squares.push_back(times(d.tape, cell, cell));
    const Cell total = sum_of(d.tape, type, squares);
    const Cell variance = over(d.tape, total, d.tape.add(type, cells.size()));
    const Cell root = applied(d.tape, "sqrt", plus(d.tape, variance, d.tape.add(type, small)));
    const Cell scale = over(d.tape, d.tape.add(type, 1), root);
    for (Cell& cell : cells) cell = times(d.tape, cell, scale);
    return cells;
  });
}

void add_sort(Draft& d, const Array& x, const Lanes& lanes) {
  const int axis = lanes.along.index;
  const bool is_whole = d.one_in(2);
  const bool descending = d.one_in(2);
  const bool gives_indices = d.one_in(4);
  const Size k = is_whole ? x.size(axis) : d.size_that_is(d.between(0, x.sizes[axis]));
  const TopK both = is_whole ? TopK{sort(x.value, axis, {descending}), argsort(x.value, axis, {descending})}
                             : topk(x.value, k.dim, axis, {descending});
  Array result{gives_indices ? both.indices : both.values, gives_indices ? i32 : x.dtype, x.sizes, {}};
  result.sizes[axis] = k.n;
  result.cells.resize(test::element_count(result.sizes));
  const std::vector<Sizes> rows = rows_along(result.sizes, axis);
  for (std::size_t number = 0; number < rows.size(); ++number) {
    const Cells lane = cells_at(x.cells, lanes.places[number]);
    const auto marks = contenders(d.tape, lane, descending ? Order::descending : Order::ascending, k.n);
    for (std::int64_t i = 0; i < k.n; ++i)
      result.cells[rows[number][i]] =
          gives_indices ? d.tape.add(i32, positions_of(marks[i])) : chosen(d.tape, lane, marks[i]);
  }
  d.add(fmt::format("{} {} ({})", descending ? "descending" : "ascending", is_whole ? "sort" : "topk",
                    lanes.text),
        {&x}, result);
}

/// A new input with garbage in its gaps, after a pointwise op or two.
const Array& with_garbage(Draft& d, const Array& like, const Lanes& lanes) {
  std::vector<Real> elements = d.any_elements(like.dtype, std::ssize(like.cells));
  for (const std::int64_t gap : lanes.gaps) elements[gap] = d.one_of<Real>({no_number, infinity});
  const Array* x = &d.input(like.dtype, like.extents(), elements);
  for (auto left = d.between(0, 2); left > 0; --left) {
    add_pointwise(d, *x);
    const Array& last = d.arrays.back();
    if (last.kind == Array::Kind::result && last.rank() == like.rank()) x = &last;
  }
  return *x;
}

}  // namespace

void add_collective(Draft& d, const Array& x) {
  if (x.rank() == 0) return;
  const bool is_ragged = d.one_in(3);
  const Lanes lanes = is_ragged ? ragged_lanes(d, x) : dense_lanes(d, x);
  if (x.sizes[lanes.along.index] > 40) return;
  const Array& operand =
      !lanes.gaps.empty() && is_float(x.dtype) && d.one_in(2) ? with_garbage(d, x, lanes) : x;
  const auto add = d.one_of<void (*)(Draft&, const Array&, const Lanes&)>(
      {add_reduction, add_reduction, add_reduction, add_scan, add_scan, add_scan, add_softmax, add_softmax,
       add_norm, add_winner, add_linear_scan, add_monoid_scan, add_shift_in_lanes});
  (!is_ragged && d.one_in(5) ? add_sort : add)(d, operand, lanes);
}

}  // namespace kerf::oracle
