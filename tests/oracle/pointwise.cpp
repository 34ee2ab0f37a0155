// Random pointwise ops, and the rules of promotion.
#include "kerf/pointwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "oracle/draft.hpp"

namespace kerf::oracle {
namespace {

int category_of(DType type) { return is_float(type) ? 2 : type == boolean ? 0 : 1; }

/// PyTorch's rule: within a category, a tensor outranks one of rank 0, and that a number.
DType promoted(const Array& a, const Array& b) {
  const auto standing = [](const Array& x) { return x.is_number() ? 0 : x.rank() == 0 ? 1 : 2; };
  if (category_of(a.dtype) != category_of(b.dtype)) {
    const Array& higher = category_of(a.dtype) > category_of(b.dtype) ? a : b;
    return higher.is_number() && is_float(higher.dtype) ? f32 : higher.dtype;
  }
  if (standing(a) != standing(b)) return standing(a) > standing(b) ? a.dtype : b.dtype;
  if (a.dtype != b.dtype && size_of(a.dtype) == size_of(b.dtype)) return is_float(a.dtype) ? f32 : i16;
  return std::max(a.dtype, b.dtype);
}

Cells converted_to(Draft& d, Array x, DType type, const Sizes& sizes) {
  for (Cell& cell : x.cells) cell = converted(d.tape, cell, type);
  return x.spread_to(sizes);
}

const Array& second_operand(Draft& d, const Array& x) {
  return d.one_in(2) ? d.number_beside(x.dtype) : d.partner(x.extents());
}

/// Whether the op can be built. A number outside `allowed` must be refused: a literal now, any other at the
/// run.
template <class Build>
bool admits(Draft& d, const Array& y, const Range& allowed, const Build& build) {
  if (!y.is_number() || allowed.holds(d.tape[y.cells[0]].low)) return true;
  try {
    const Value result = build();
    d.graph.output("refused " + std::to_string(y.step), result);
  } catch (const GraphError&) {
    return false;
  }
  if (y.kind == Array::Kind::literal) throw std::runtime_error("a literal that does not fit was accepted");
  d.must_be_refused = true;
  return false;
}

Cell angle(Tape& tape, Cell a, Cell b) {
  const DType type = tape.type_of(a);
  const Range y = tape[a];
  const Range x = tape[b];
  const Range squares = squared(x) + squared(y);
  // On the negative axis the sign of a zero decides.
  Range value(-std::numbers::pi_v<Real>, std::numbers::pi_v<Real>, x.may_be_nan || y.may_be_nan);
  if (!value.may_be_nan && (!y.holds(0) || x.low > 0))
    value = hull(hull(atan2l(y.low, x.low), atan2l(y.low, x.high)),
                 hull(atan2l(y.high, x.low), atan2l(y.high, x.high)));
  const auto slope = [&](const Range& top) { return squares.is(0) ? 0 : approximate(top / squares, type); };
  return tape.add(type, approximate(value, type), {{a, slope(x)}, {b, slope(Range(0) - y)}});
}

Cell length(Tape& tape, Cell a, Cell b) {
  const DType type = tape.type_of(a);
  const Range root = image(sqrtl, squared(tape[a]) + squared(tape[b]));
  const auto slope = [&](Cell x) { return root.is(0) ? 0 : approximate(tape[x] / root, type); };
  // An infinity hides a NaN.
  return tape.add(type, root.may_be_nan ? Range::anything() : approximate(root, type),
                  {{a, slope(a)}, {b, slope(b)}});
}

template <Cell (*Fold)(Tape&, DType, const Cells&)>
Cell of_both(Tape& tape, Cell a, Cell b) {
  return Fold(tape, tape.type_of(a), {a, b});
}

template <std::int64_t (*Operation)(std::int64_t, std::int64_t)>
Cell of_integers(Tape& tape, Cell a, Cell b) {
  const DType type = tape.type_of(a);
  if (!tape[a].is_point() || !tape[b].is_point()) return tape.add(type, limits_of(type));
  return tape.add(type, wrapped(Operation(tape[a].low, tape[b].low), type));
}

std::int64_t quotient_down(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return static_cast<std::int64_t>(bits_of(a) * b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

std::int64_t rest_of(std::int64_t a, std::int64_t b) {
  return b == 0 ? 0 : static_cast<std::int64_t>(a - bits_of(quotient_down(a, b)) * b);
}

std::int64_t differing_bits(std::int64_t a, std::int64_t b) { return a ^ b; }

struct BinaryFunction {
  std::string name;
  Value (*build)(const Operand&, const Operand&);
  Cell (*compute)(Tape&, Cell, Cell);
  enum class Takes : std::uint8_t { numbers, floats, integers } takes = Takes::numbers;
};

void add_extremum(Draft& d, const Array& x) {
  const bool is_minimum = d.one_in(2);
  const Array& y = second_operand(d, x);
  const DType type = promoted(x, y);
  const Range ends = limits_of(type);
  const auto build = [&] { return is_minimum ? minimum(x.value, y.value) : maximum(x.value, y.value); };
  if (!is_float(type) &&
      !admits(d, y, is_minimum ? Range(ends.low, infinity) : Range(-infinity, ends.high), build))
    return;
  const auto within_type = [&](Array z) {
    if (is_float(type)) return converted_to(d, z, type, x.sizes);
    const auto held = [&](Real end) { return std::clamp(end, ends.low, ends.high); };
    for (Cell& cell : z.cells) cell = d.tape.add(type, {held(d.tape[cell].low), held(d.tape[cell].high)});
    return z.spread_to(x.sizes);
  };
  Cells cells = within_type(x);
  const Cells others = within_type(y);
  for (std::size_t i = 0; i < cells.size(); ++i)
    cells[i] = (is_minimum ? smallest_of : largest_of)(d.tape, type, {cells[i], others[i]});
  d.add(is_minimum ? "minimum" : "maximum", {&x, &y}, {build(), type, x.sizes, cells}, true);
}

/// An element of `own` as a comparison with `other` sees it.
Range as_compared(const Range& x, const Array& own, const Array& other) {
  const DType type = promoted(own, other);
  if (!is_float(type)) return x;
  if (!own.is_number()) return nearest(x, other.is_number() ? f64 : working_type(type));
  if (!is_float(other.dtype) && size_of(other.dtype) >= 4) return x;
  // Data equals the number that it was rounded from, but no number that is too large or too small for it.
  const auto if_held = [](const Range& rounded, const Range& exact) {
    return rounded.is_finite() && !rounded.is(0) ? rounded : exact;
  };
  const Range working = nearest(x, working_type(type));
  const Range wide = if_held(working, x);
  const Range narrow = if_held(nearest(working, type), wide);
  return other.kind == Array::Kind::input ? narrow : hull(narrow, wide);
}

const Array& add_comparison(Draft& d, const Array& x) {
  const Array& y = second_operand(d, x);
  const auto which = d.between(0, 3);
  const Cells others = y.spread_to(x.sizes);
  Cells cells;
  for (std::size_t i = 0; i < others.size(); ++i) {
    const Range a = as_compared(d.tape[x.cells[i]], x, y);
    const Range b = as_compared(d.tape[others[i]], y, x);
    const std::array answers{is_less(a, b), is_less(b, a), is_equal(a, b), Range(1) - is_equal(a, b)};
    cells.push_back(d.tape.add(boolean, answers[which]));
  }
  const std::array names{"<", ">", "==", "!="};
  const std::array results{x.value<y.value, x.value> y.value, x.value == y.value, x.value != y.value};
  return d.add(names[which], {&x, &y}, {results[which], boolean, x.sizes, cells});
}

void add_where(Draft& d, const Array& x) {
  const Array& condition = d.one_in(2) ? add_comparison(d, x) : d.input(boolean, x.extents());
  const Array& y = second_operand(d, x);
  const DType type = promoted(x, y);
  const auto build = [&] { return where(condition.value, x.value, y.value); };
  if (!is_float(type) && !admits(d, y, limits_of(type), build)) return;
  Cells cells = converted_to(d, x, type, x.sizes);
  const Cells others = converted_to(d, y, type, x.sizes);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Range test = d.tape[condition.cells[i]];
    cells[i] = chosen(d.tape, {cells[i], others[i]}, {test.holds(1), test.holds(0)});
  }
  d.add("where", {&condition, &x, &y}, {build(), type, x.sizes, cells}, true);
}

void add_cast(Draft& d, const Array& x) {
  const DType type = d.any_dtype();
  Cells cells = converted_to(d, x, type, x.sizes);
  for (Cell& cell : cells) {
    if (is_float(type)) cell = d.tape.add(type, nearest(d.tape[cell], type), {{cell, 1}});
  }
  d.add("cast", {&x}, {cast(x.value, type), type, x.sizes, cells}, true);
}

/// Adds one bias to two tensors. The rows of one are a formula, and those of the other are named by its text.
void add_namesakes(Draft& d, const Array& x) {
  if (!is_float(x.dtype) || x.rank() > 1) return;
  const Size some = d.any_size();
  const Size formula{some.dim + 1, some.n + 1};
  for (const Size& rows : {formula, d.named(to_string(formula.dim), d.between(0, 6))}) {
    Extents extents = x.extents();
    extents.insert(extents.begin(), rows);
    const Array& y = d.input(x.dtype, extents);
    Cells cells = x.spread_to(y.sizes);
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = plus(d.tape, y.cells[i], cells[i]);
    d.add("+", {&y, &x}, {y.value + x.value, x.dtype, y.sizes, cells}, true);
  }
}

}  // namespace

void add_arithmetic(Draft& d, const Array& x) {
  using enum BinaryFunction::Takes;
  const BinaryFunction function =
      d.one_in(3) ? d.one_of<BinaryFunction>({{"atan2", atan2, angle, floats},
                                              {"hypot", hypot, length, floats},
                                              {"logaddexp", logaddexp, of_both<log_sum_of>, floats},
                                              {"floor_div", floor_div, of_integers<quotient_down>, integers},
                                              {"remainder", remainder, of_integers<rest_of>, integers},
                                              {"^", kerf::operator^, of_integers<differing_bits>, integers}})
                  : d.one_of<BinaryFunction>({{"+", kerf::operator+, plus},
                                              {"-", kerf::operator-, minus},
                                              {"*", kerf::operator*, times},
                                              {"*", kerf::operator*, times},
                                              {"/", kerf::operator/, over, floats}});
  if (function.takes == integers && is_float(x.dtype)) return;
  const Array& y = second_operand(d, x);
  DType type = promoted(x, y);
  if (function.takes == floats && !is_float(type)) type = f32;
  if (type == boolean || (function.takes == integers && is_float(type))) return;
  const Operands both = d.one_in(3) ? Operands{&y, &x} : Operands{&x, &y};
  const auto build = [&] { return function.build(both[0]->value, both[1]->value); };
  if (!is_float(type) && !admits(d, y, limits_of(type), build)) return;
  Cells cells = converted_to(d, *both[0], type, x.sizes);
  const Cells others = converted_to(d, *both[1], type, x.sizes);
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = function.compute(d.tape, cells[i], others[i]);
  d.add(function.name, both, {build(), type, x.sizes, cells}, true);
}

void add_function(Draft& d, const Array& x) {
  const UnaryFunction function = d.one_of(unary_functions());
  if (!is_float(x.dtype) && function.kind == UnaryFunction::Kind::exact) return;
  const DType type = is_float(x.dtype) ? x.dtype : f32;
  Cells cells = converted_to(d, x, type, x.sizes);
  for (Cell& cell : cells) cell = applied(d.tape, function, cell);
  d.add(std::string(function.name), {&x}, {function.build(x.value), type, x.sizes, cells}, true);
}

void add_pointwise(Draft& d, const Array& x) {
  // For integers, the edges of the type matter most.
  const bool is_whole = !is_float(x.dtype);
  if (d.one_in(is_whole ? 4 : 10)) {
    add_comparison(d, x);
    return;
  }
  if (is_whole && d.one_in(3)) {
    add_extremum(d, x);
    return;
  }
  d.one_of<void (*)(Draft&, const Array&)>({add_arithmetic, add_arithmetic, add_arithmetic, add_arithmetic,
                                            add_function, add_function, add_function, add_extremum, add_where,
                                            add_cast, add_namesakes})(d, x);
}

}  // namespace kerf::oracle
