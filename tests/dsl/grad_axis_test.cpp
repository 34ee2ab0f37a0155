// Gradients of scans, reductions and segment ops against finite differences.
#include <doctest/doctest.h>

#include "harness/axis_ops.hpp"
#include "harness/gradients.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

/// Where an op runs: along a dense axis, or within segments with gaps.
struct Site {
  std::string name;
  Sizes shape;
  /// None if the form has no count.
  std::optional<Sizes> reduced_shape;
  std::function<Axis(Examples&)> axis;
};

Site dense_site() {
  return {"dense", {2, 4, 2}, Sizes{2, 2}, [](Examples&) { return Axis(1); }};
}

Site ragged_site(Form form) {
  const Ragged ragged = loose(form, {3, 0, 1, 4});
  return {name_of(form),
          {ragged.size, 2},
          has_count(form) ? std::optional(Sizes{ragged.count(), 2}) : std::nullopt,
          [=](Examples& e) {
            return Axis(segments_from(e.given(descriptor_of(ragged, form)), form, ragged.count()));
          }};
}

/// Products of 2 x 2 matrices with a zero corner, in which every part of the state feeds another.
Monoid triangular_product() {
  return {{1, 0, 1}, [](const Values& a, const Values& b) {
            return Values{a[0] * b[0], a[0] * b[1] + a[1] * b[2], a[2] * b[2]};
          }};
}

/// A maximum and the sum of exponentials below it, whose identity has no derivative.
Monoid running_softmax() {
  return {{-inf, 0}, [](const Values& a, const Values& b) {
            const Value top = maximum(a[0], b[0]);
            const auto rescaled = [&](const Values& x) {
              return where(x[0] == top, x[1], x[1] * exp(x[0] - top));
            };
            return Values{top, rescaled(a) + rescaled(b)};
          }};
}

void add_user_monoid(AxisOps& ops, const std::string& name, const Monoid& monoid) {
  const std::vector<Range> operands(monoid.identity.size(), {f64, -1, 1});
  for (int mode = 0; mode < 8; ++mode) {
    const auto build = [=](const Values& x, const Axis& axis, const Values& init) {
      return scan(x, monoid, axis, {(mode & 1) != 0, (mode & 2) != 0, init});
    };
    ops.push_back({name + " scan " + std::to_string(mode),
                   operands,
                   {},
                   build,
                   {},
                   AxisOp::Result::per_element,
                   mode >= 4});
  }
  for (const bool keep : {false, true}) {
    const auto build = [=](const Values& x, const Axis& axis, const Values&) {
      return reduce(x, monoid, axis, {keep});
    };
    ops.push_back({name + (keep ? " kept" : ""),
                   operands,
                   {},
                   build,
                   {},
                   keep ? AxisOp::Result::kept : AxisOp::Result::per_line});
  }
}

AxisOps differentiable_ops() {
  AxisOps ops = every_scan(f64) + every_reduction(f64) + every_normalisation(f64) + every_shift(f64);
  std::erase_if(ops, [](const AxisOp& op) { return !is_float(op.result_types[0]); });
  add_user_monoid(ops, "triangular", triangular_product());
  add_user_monoid(ops, "running softmax", running_softmax());
  return ops;
}

void expect_op_gradient(Examples& examples, const AxisOp& op, const Site& site, int order) {
  if (op.needs_count() && !site.reduced_shape) return;
  std::vector<Sizes> shapes{site.shape};
  if (op.has_init) shapes.push_back(site.reduced_shape.value_or(Sizes()));
  std::vector<HostTensor> point;
  for (const Sizes& shape : shapes) {
    for (const Range& range : op.operands) {
      if (is_float(range.dtype)) point.push_back(uniform(f64, shape, point.size(), -1.5, 1.5));
    }
  }
  const Differentiable function = [&](Examples& e, const Values& x) {
    std::array<Values, 2> operands_and_init;
    for (std::size_t part = 0, next = 0; part < shapes.size(); ++part) {
      for (const Range& range : op.operands) {
        operands_and_init.at(part).push_back(
            is_float(range.dtype) ? x[next++] : e.given(whole_numbers(range.dtype, shapes[part], 1, -1, 1)));
      }
    }
    Values finite;
    for (const Value& y : op.build(operands_and_init[0], site.axis(e), operands_and_init[1])) {
      // An identity may be infinite, and an empty mean is NaN: neither has a difference.
      if (is_float(y.dtype())) finite.push_back(where(isfinite(y), y, 0));
    }
    return finite;
  };
  expect_gradient(examples, op.name + ", " + site.name, order == 1 ? function : gradient_of(function), point);
}

TEST_CASE("every op along a dense axis is differentiated twice") {
  for (const int order : {1, 2}) {
    Examples e;
    for (const AxisOp& op : differentiable_ops()) expect_op_gradient(e, op, dense_site(), order);
    e.check_reference(difference_error);
  }
}

TEST_CASE("every op within segments of each form is differentiated") {
  for (const Form form : all_forms) {
    Examples e;
    for (const AxisOp& op : differentiable_ops()) expect_op_gradient(e, op, ragged_site(form), 1);
    e.check_reference(difference_error);
  }
}

TEST_CASE("ops within segments are differentiated twice") {
  Examples e;
  for (const AxisOp& op :
       only(differentiable_ops(), {"prod scan exclusive", "linear scan reverse init", "logsumexp scan",
                                   "prod", "softmax", "triangular scan 4"})) {
    expect_op_gradient(e, op, ragged_site(Form::packed_info), 2);
  }
  e.check_reference(difference_error);
}

TEST_CASE("kernels compute gradients along an axis") {
  const AxisOps ops = only(differentiable_ops(), {"prod scan", "max scan reverse", "linear scan init",
                                                  "layer_norm", "triangular scan 1"});
  Examples dense;
  for (const AxisOp& op : ops) expect_op_gradient(dense, op, dense_site(), 1);
  dense.check(difference_error);
  Examples ragged;
  for (const AxisOp& op : only(ops, {"linear scan init", "triangular scan 1"}))
    expect_op_gradient(ragged, op, ragged_site(Form::packed_info), 1);
  ragged.check(difference_error);
}

TEST_CASE("reductions over several axes are differentiated") {
  Examples e;
  expect_gradient(e, "",
                  [](Examples&, const Values& x) {
                    return Values{sum(x[0], {0, 2}), prod(x[0], {2, 1}), amax(x[0], {0, 1}, {.keep = true}),
                                  logsumexp(x[0]), mean(x[0])};
                  },
                  {uniform(f64, {2, 3, 2}, 1)});
  e.check_reference(difference_error);
}

TEST_CASE("expand and the padded form are differentiated") {
  Examples examples;
  for (const Form form : counted_forms) {
    const Ragged ragged = loose(form, {3, 0, 1, 4});
    const Differentiable function = [&](Examples& e, const Values& x) {
      const Segments segments = segments_from(e.given(descriptor_of(ragged, form)), form, ragged.count());
      return Values{to_padded(x[0], segments, 3, x[3]), segments.expand(x[1], ragged.size),
                    from_padded(x[2], segments, ragged.size)};
    };
    expect_gradient(examples, name_of(form), function,
                    {uniform(f64, {ragged.size, 2}, 1), uniform(f64, {4, 2}, 2), uniform(f64, {4, 3, 2}, 3),
                     uniform(f64, {}, 4)});
  }
  examples.check_reference(difference_error);
}

}  // namespace
}  // namespace kerf::test
