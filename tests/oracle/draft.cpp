#include "oracle/draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kerf/pointwise.hpp"

namespace kerf::oracle {

using test::element_count;

Extents Array::extents() const {
  Extents result;
  for (int axis = 0; axis < rank(); ++axis) result.push_back(size(axis));
  return result;
}

Cells Array::spread_to(const Sizes& whole) const {
  Cells result;
  for (std::int64_t i = 0; i < element_count(whole); ++i) {
    std::int64_t rest = i;
    std::int64_t place = 0;
    std::int64_t stride = 1;
    for (int back = 1; back <= rank(); ++back) {
      place += rest % whole.end()[-back] % sizes.end()[-back] * stride;
      rest /= whole.end()[-back];
      stride *= sizes.end()[-back];
    }
    result.push_back(cells[place]);
  }
  return result;
}

Shape shape_of(const Extents& extents) {
  Shape shape;
  for (const Size& size : extents) shape.push_back(size.dim);
  return shape;
}

Sizes sizes_of(const Extents& extents) {
  Sizes sizes;
  for (const Size& size : extents) sizes.push_back(size.n);
  return sizes;
}

std::vector<Sizes> rows_along(const Sizes& sizes, int axis) {
  const std::int64_t inner = element_count({sizes.begin() + axis + 1, sizes.end()});
  std::vector<Sizes> rows(element_count({sizes.begin(), sizes.begin() + axis}) * inner);
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    for (std::int64_t i = 0; i < sizes[axis]; ++i)
      rows[row].push_back((row / inner * sizes[axis] + i) * inner + row % inner);
  }
  return rows;
}

Cells cells_at(const Cells& cells, const Sizes& places) {
  Cells result;
  for (const std::int64_t place : places) result.push_back(cells[place]);
  return result;
}

std::int64_t Draft::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random_() % (high - low + 1));
}

DType Draft::any_dtype() {
  return one_in(4) ? one_of<DType>({boolean, u8, u8, i8, i16, i32, i64})
                   : one_of<DType>({f16, bf16, bf16, f32, f32, f32, f64});
}

Size Draft::new_name(std::int64_t n) {
  return named(
      one_of<std::string>({"n", "m", "0", "1", "-1", "n + 1", "i0", "int", "a b", "x*/", "n\"", "\u00e9"}),
      n);
}

Size Draft::named(std::string name, std::int64_t n) {
  while (!names.emplace(name, n).second) name += "'";
  inputs.emplace_back(name, n);
  return {graph.dim(name), n};
}

Size Draft::old_name() {
  const auto& [name, n] = *std::next(names.begin(), between(0, std::ssize(names) - 1));
  return {graph.dim(name), n};
}

Size Draft::any_size() {
  if (!names.empty() && one_in(3)) {
    const Size old = old_name();
    return one_of<Size>({old, old, {old.dim + 1, old.n + 1}, {old.dim / 2, old.n / 2}});
  }
  const std::int64_t n =
      one_in(16) ? between(8, 36) : one_of<int>({0, 1, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7});
  return one_in(2) ? Size{n, n} : new_name(n);
}

Size Draft::size_that_is(std::int64_t n) {
  if (one_in(2)) return {n, n};
  if (n >= 0 && (names.empty() || one_in(2))) return new_name(n);
  const Size old = names.empty() ? new_name(2) : old_name();
  return one_of<Size>({{old.dim + (n - old.n), n}, {n + old.n - old.dim, n}});
}

Real Draft::any_float(DType type, Style style, Real scale) {
  const Real unit = between(-1000000, 1000000) / 1e6L;
  const Real largest = limits_of(type).high;
  switch (style) {
    case Style::whole: return between(-4, 4);
    case Style::scaled: return unit * scale;
    case Style::equal: return scale;
    case Style::close: return scale * (1 + between(0, 8) * 0x1p-20L);
    case Style::edges:
      return one_of<Real>(
          {0, 0, 1, -1, largest, -largest, 1 / largest, infinity, -infinity, no_number, unit});
    case Style::tens: return 30 * unit;
    case Style::positive: return 1.1L + unit;
    default: return 2 * unit;
  }
}

std::vector<Real> Draft::any_elements(DType type, std::int64_t count) {
  return elements(type, count, static_cast<Style>(between(0, 7)));
}

std::vector<Real> Draft::elements(DType type, std::int64_t count, Style style) {
  const Range ends = limits_of(type);
  const Real power = between(-100, 100) / 100.0L;
  const Real scale = powl(ends.high / 2, one_of<Real>({power, power, power / 4, power / 4, 1}));
  const int sign = one_of<int>({-1, 1});
  std::vector<Real> result(count);
  for (Real& x : result) {
    if (is_float(type)) {
      x = nearest(any_float(type, style, sign * scale), type);
    } else {
      const Real small = between(-9, 9);
      const Real near = style < Style::edges ? one_of<Real>({ends.low, ends.high, 0, 0x1p24L}) : 0;
      x = std::clamp(near + small, ends.low, ends.high);
    }
  }
  return result;
}

const Array& Draft::input(DType type, const Extents& extents, const std::vector<Real>& elements) {
  const Sizes sizes = sizes_of(extents);
  inputs.emplace_back(next_name(),
                      is_float(type)
                          ? test::HostTensor(type, sizes, test::Reals(elements.begin(), elements.end()))
                          : test::HostTensor(type, sizes, test::Integers(elements.begin(), elements.end())));
  Cells cells;
  for (const Real x : elements) cells.push_back(tape.add(type, x));
  return add("input", {},
             {graph.input(next_name(), type, shape_of(extents)), type, sizes, cells, Array::Kind::input});
}

const Array& Draft::input(DType type, const Extents& extents) {
  return input(type, extents, any_elements(type, element_count(sizes_of(extents))));
}

const Array& Draft::any_input() {
  Extents extents;
  for (int rank = one_of<int>({0, 1, 1, 1, 1, 2, 2, 2, 2, 3}); rank > 0; --rank) {
    const Size size = any_size();
    if (element_count(sizes_of(extents)) * size.n <= 120) extents.push_back(size);
  }
  return input(any_dtype(), extents);
}

const Array& Draft::scalar(DType type, Real x) {
  if (is_float(type)) x = nearest(x, type);
  inputs.push_back(is_float(type) ? test::Input(next_name(), static_cast<double>(x))
                                  : test::Input(next_name(), static_cast<std::int64_t>(x)));
  return add("scalar", {},
             {graph.scalar(next_name(), type), type, {}, {tape.add(type, x)}, Array::Kind::scalar});
}

const Array& Draft::number_beside(DType type) {
  const auto number = [&](const Value& value, DType own, Real x, Array::Kind kind) -> const Array& {
    return add(kind == Array::Kind::literal ? "literal" : "size", {},
               {value, own, {}, {tape.add(own, x)}, kind});
  };
  if (one_in(8)) {
    const Size size = size_that_is(one_of<int>({3, 7, 300}));
    if (one_in(2)) return number(as_value(size.dim), i64, size.n, Array::Kind::size);
    return number(1.0 / as_value(size.dim), f64, 1.0 / static_cast<double>(size.n), Array::Kind::size);
  }
  if (is_float(type) ? !one_in(4) : one_in(5)) {
    const auto x = one_in(5) ? one_of<double>({1e300, 1e-300, 65520, 16777216.5, -test::inf})
                             : one_of<double>({0, 0.1, 0.37, 0.5, -1.5, 3, 1e-5, 1e5, -1e9, 23000.37});
    if (one_in(3)) return scalar(is_float(type) && one_in(2) ? f64 : f32, x);
    return number(x, f64, x, Array::Kind::literal);
  }
  const Range ends = limits_of(is_float(type) || type == i64 ? i32 : type);
  const Real near = one_of<Real>({0, 0, ends.low, ends.high, ends.high});
  const auto x = static_cast<std::int64_t>(near) + between(-3, 3);
  return one_in(3) ? scalar(i64, x) : number(x, i64, x, Array::Kind::literal);
}

const Array& Draft::operand() {
  Operands tensors;
  for (const Array& x : arrays) {
    if (!x.is_number() && x.cells.size() <= 300) tensors.push_back(&x);
  }
  if (tensors.empty() || one_in(16)) return any_input();
  return one_in(4) ? *one_of(tensors) : *tensors.back();
}

const Array& Draft::partner(const Extents& extents) {
  Operands fitting;
  for (const Array& x : arrays) {
    bool fits = !x.is_number() && x.sizes.size() <= extents.size();
    for (int back = 1; fits && back <= x.rank(); ++back)
      fits = x.value.size(-back) == 1 || x.value.size(-back) == extents.end()[-back].dim;
    if (fits) fitting.push_back(&x);
  }
  if (!fitting.empty() && !one_in(3)) return *one_of(fitting);
  Extents own(extents.begin() + (one_in(3) ? between(0, std::ssize(extents)) : 0), extents.end());
  for (Size& size : own) {
    if (one_in(6)) size = {1, 1};
  }
  return input(one_in(2) && !fitting.empty() ? fitting.back()->dtype : any_dtype(), own);
}

const Array& Draft::add(const std::string& op, const Operands& operands, Array result,
                        bool is_pointwise_or_view) {
  std::vector<int> steps;
  result.text = op;
  for (const Array* x : operands) {
    result.text += fmt::format(" v{}", x->step);
    arrays[x->step].is_read = true;
    if (is_float(x->dtype) && is_float(result.dtype)) steps.push_back(x->step);
  }
  result.step = tape.end_step(steps, is_pointwise_or_view);
  return arrays.emplace_back(std::move(result));
}

std::string Draft::log() const {
  std::string text;
  for (const auto& [name, n] : names) text += fmt::format("size <{}> is {}\n", name, n);
  for (const Array& x : arrays) {
    text += fmt::format("v{} = {}: {} {}", x.step, x.text, to_string(x.dtype), to_string(x.value.shape()));
    for (std::size_t i = 0; i < std::min<std::size_t>(x.cells.size(), 12); ++i) {
      const Range element = tape[x.cells[i]];
      text += element.is_nan() ? " nan" : fmt::format(" {:.9g}", element.low);
      if (element.low < element.high) text += fmt::format("..{:.9g}", element.high);
    }
    text += '\n';
  }
  return text;
}

}  // namespace kerf::oracle
