// Gradients by inputs, by intermediate values, and by values that equal one another.
#include "kerf/grad.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"
#include "oracle/draft.hpp"

namespace kerf::oracle {
namespace {

/// Adds two results of the same call, and gives x + 2 a + 30 b.
const Array& add_twins(Draft& d, const Array& x) {
  const auto kind = d.between(0, 4);
  const Array* total = &x;
  for (const int weight : {2, 30}) {
    const Shape shape = x.value.shape();
    const Values calls{d.graph.full(x.dtype, shape, 0), x.value * 1, reshape(x.value, shape),
                       broadcast_to(x.value, shape), -(-x.value)};
    Cells cells;
    for (const Cell cell : x.cells) cells.push_back(kind == 0 ? d.tape.add(x.dtype, 0) : d.tape.copy(cell));
    const Array& twin =
        d.add("twin " + std::to_string(kind), {&x}, {calls[kind], x.dtype, x.sizes, cells}, true);
    for (std::size_t i = 0; i < cells.size(); ++i)
      cells[i] = plus(d.tape, total->cells[i], times(d.tape, cells[i], d.tape.add(x.dtype, weight)));
    total = &d.add("weighted sum", {total, &twin},
                   {total->value + twin.value * weight, x.dtype, x.sizes, cells}, true);
  }
  return *total;
}

void add_gradients_by(Draft& d, const Array& y, const Operands& variables) {
  Values values;
  Cells cells;
  for (const Array* variable : variables) {
    values.push_back(variable->value);
    cells.insert(cells.end(), variable->cells.begin(), variable->cells.end());
  }
  const bool is_of_sum = d.one_in(3);
  std::vector<Real> weights(y.cells.size());
  for (Real& weight : weights) weight = is_of_sum ? 1 : d.between(-16, 16) / 8.0L;
  const Array& cotangent = d.input(y.dtype, y.extents(), weights);
  const Values results = is_of_sum ? grad(sum(y.value), values) : vjp({y.value}, {cotangent.value}, values);
  const std::vector<Range> slopes = d.tape.gradient(y.step, y.cells, cotangent.cells, cells);

  // The tape holds no second derivatives, so later ops take a gradient as a constant.
  auto slope = slopes.begin();
  for (std::size_t i = 0; i < variables.size(); ++i) {
    Array result{stop_gradient(results[i]), variables[i]->dtype, variables[i]->sizes, variables[i]->cells};
    for (Cell& cell : result.cells) cell = d.tape.add(result.dtype, *slope++);
    d.add("gradient of v" + std::to_string(y.step) + " by v" + std::to_string(variables[i]->step), {},
          result);
  }
}

}  // namespace

void add_gradients(Draft& d, const Array& x) {
  if (!is_float(x.dtype)) return;
  const Array& y = d.one_in(5) ? add_twins(d, x) : x;
  const std::vector<bool> is_source = d.tape.sources_of(y.step);
  Operands candidates;
  for (const Array& array : d.arrays) {
    const bool is_variable = is_float(array.dtype) && array.kind > Array::Kind::size;
    if (is_variable && (is_source[array.step] || d.one_in(8))) candidates.push_back(&array);
  }
  Operands variables{d.one_of(candidates)};
  if (d.one_in(2)) variables.push_back(d.one_of(candidates));
  add_gradients_by(d, y, variables);
}

void add_survey(Draft& d) {
  const auto type = d.one_of<DType>({bf16, f32, f32, f64});
  const Size size = d.size_that_is(d.between(3, 12));
  const auto style = d.one_of<Style>({Style::scaled, Style::equal, Style::close, Style::edges, Style::tens});
  const Array& x = d.input(type, {size}, d.elements(type, size.n, style));
  const auto add = d.one_of<void (*)(Draft&, const Array&)>({add_function, add_arithmetic, add_collective});
  for (int left = add == add_function ? 8 : 4; left > 0; --left) {
    add(d, x);
    const Array& y = d.arrays.back();
    if (is_float(y.dtype) && !y.is_number()) add_gradients_by(d, y, {&x});
  }
}

}  // namespace kerf::oracle
