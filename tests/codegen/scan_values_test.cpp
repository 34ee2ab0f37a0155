// Scans and reductions of values that careless kernels get wrong.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr Scan exclusive{.exclusive = true};

void check_in_both_families(const Examples& e, Tolerance tolerance = {}) {
  e.check(tolerance);
  e.check(tolerance, small_tiles());
}

TEST_CASE("one graph scans along several axes") {
  Examples e;
  const Value x = e.given(HostTensor(f32, {2, 2}, {1, 2, 3, 4}));
  e.expect_values(cumsum(x, 0), {1, 2, 4, 6});
  e.expect_values(cumsum(x, 1), {1, 3, 3, 7});
  e.expect_values(cumsum(x, -1, {.reverse = true}), {3, 2, 7, 4});
  e.expect_values(cumsum(x, 1, {.init = 10}), {11, 13, 13, 17});
  e.expect_values(cummax(x, 1, exclusive), {-inf, 1, -inf, 3});
  check_in_both_families(e);
}

TEST_CASE("nothing leaks between segments") {
  Examples e;
  const Segments pairs = Segments::from_offsets(e.given(i32, {0, 2, 4}));
  e.expect_values(cumsum(e.given(f32, {2, inf, 3, 4}), pairs), {2, inf, 3, 7});
  e.expect_values(cumsum(e.given(f32, {2, inf, 3, 4}), pairs, exclusive), {0, 2, 0, 3});
  e.expect_values(cummax(e.given(f32, {not_a_number, 1, 3, 2}), pairs), {not_a_number, not_a_number, 3, 3});
  e.expect_values(cumsum(e.given(f32, {1e20, 1, 1, 1}), Segments::from_offsets(e.given(i64, {0, 1, 4}))),
                  {1e20, 1, 2, 3});
  e.expect_values(cumsum(e.given(f32, {1, 2, 4, 8}), Segments::from_indices(e.given(i32, {0, 1, 0, 1}))),
                  {1, 2, 4, 8});
  e.check();
}

TEST_CASE("rows of packed_info may be empty, leave gaps and come in any order") {
  Examples e;
  const Segments shuffled = Segments::from_packed_info(e.given(HostTensor(i32, {3, 2}, {3, 2, 0, 0, 0, 2})));
  e.expect_values(cumsum(e.given(filled(f32, {5}, 1)), shuffled), {1, 2, 0, 1, 2});
  const Segments ordered = Segments::from_packed_info(e.given(HostTensor(i64, {3, 2}, {0, 3, 3, 0, 3, 2})));
  const Value x = e.given(f32, {2, 0, 3, 4, 5});
  e.expect_values(cumsum(x, ordered), {2, 2, 5, 4, 9});
  e.expect_values(cumprod(x, ordered, exclusive), {1, 2, 0, 1, 4});
  e.check();
}

TEST_CASE("three empty segments of no elements have totals") {
  Examples e;
  const Value x = e.given(f32, {});
  for (const Form form : counted_forms) {
    const Segments segments = segments_from(e.given(descriptor_of(tight(form, {0, 0, 0}), form)), form, 3);
    e.expect(cumsum(x, segments), vector_of(f32, {}));
    e.expect(grad(sum(cumprod(x, segments)), x), vector_of(f32, {}));
    e.expect(sum(x, segments), vector_of(f32, {0, 0, 0}));
  }
  e.check();
}

TEST_CASE("narrow dtypes accumulate in wide ones") {
  Examples e;
  e.expect(cumsum(e.given(f16, {2048, 1, 1, 1, 1}), 0), vector_of(f16, {2048, 2048, 2050, 2052, 2052}));
  e.expect(cumsum(e.given(u8, {250, 10}), 0), vector_of(i64, {250, 260}));
  e.expect(cumprod(e.given(i8, {100, -100, 100}), 0), vector_of(i64, {100, -1e4, -1e6}));
  e.expect(sum(e.given(filled(bf16, {1000}, 1))), filled(bf16, {}, 1000));
  e.expect(mean(e.given(i32, {1, 2})), filled(f32, {}, 1.5));
  check_in_both_families(e);
}

TEST_CASE("an overflowing partial product cannot turn a zero into NaN") {
  Examples e;
  Reals factors(300, 2);
  factors[0] = 0;
  e.expect_values(cumprod(e.given(f32, factors), 0), Reals(300));
  e.expect_values(prod(e.given(f32, factors)), {0});
  e.expect_values(linear_scan(e.given(filled(f32, {4096}, 1.1)), e.given(filled(f32, {4096}, 0)), 0),
                  Reals(4096));
  e.expect_values(cumprod(e.given(f32, {inf, 0, not_a_number}), 0), {inf, 0, not_a_number});
  check_in_both_families(e);
}

TEST_CASE("logcumsumexp takes infinities") {
  Examples e;
  e.expect_values(logcumsumexp(e.given(f32, {0, -inf, -inf, 0}), 0), {0, 0, 0, std::numbers::ln2});
  e.expect_values(logcumsumexp(e.given(f32, {-inf, -inf, 1}), 0), {-inf, -inf, 1});
  e.expect_values(logcumsumexp(e.given(f32, {inf, inf, 0}), 0), {inf, inf, inf});
  e.expect_values(logsumexp(e.given(HostTensor(f32, {3, 2}, {-inf, -inf, inf, inf, 1000, 1000})), 1),
                  {-inf, inf, 1000 + std::numbers::ln2});
  e.expect_values(softmax(e.given(f32, {1000, -inf, 1000}), 0), {0.5, 0, 0.5});
  check_in_both_families(e, {.epsilons = 2});
}

TEST_CASE("maxima and minima propagate NaN and find the first winner") {
  Examples e;
  const Value x = e.given(
      HostTensor(f32, {3, 4}, {1, not_a_number, 9, not_a_number, 4, 9, 9, 4, -inf, -inf, -inf, -inf}));
  e.expect_values(amax(x, 1), {not_a_number, 9, -inf});
  e.expect_values(amin(x, 1), {not_a_number, 4, -inf});
  e.expect_values(argmax(x, 1), {1, 1, 0});
  e.expect_values(argmin(x, 1), {1, 0, 0});
  e.expect_values(cummin(select(x, 0, 0), 0), {1, not_a_number, not_a_number, not_a_number});
  check_in_both_families(e);
}

TEST_CASE("reductions run over several axes or all") {
  Examples e;
  const Value x = e.given(counting(f32, {2, 3, 2}));
  e.expect(sum(x, {0, 2}), vector_of(f32, {14, 22, 30}));
  e.expect(amax(x, {-1, 0}, {.keep = true}), HostTensor(f32, {1, 3, 1}, {7, 9, 11}));
  e.expect(mean(x, {1, 2}), vector_of(f32, {2.5, 8.5}));
  e.expect(argmax(x, {0, 1}), vector_of(i32, {5, 5}));
  e.expect(sum(x), filled(f32, {}, 66));
  e.expect(amin(x), filled(f32, {}, 0));
  e.expect(argmax(x), filled(i32, {}, 11));
  e.expect(x - x / sum(x) * 66, filled(f32, {2, 3, 2}, 0));
  e.check({.epsilons = 16});
}

TEST_CASE("a monoid may capture a run-time scalar") {
  Examples e;
  const Value ceiling = e.graph.scalar("ceiling", i32);
  e.inputs.emplace_back("ceiling", 7);
  const Monoid saturating{
      {0}, [&](const Values& a, const Values& b) { return Values{minimum(a[0] + b[0], ceiling)}; }};
  e.expect_values(scan({e.given(i32, {3, 3, 3, 3})}, saturating, 0)[0], {3, 6, 7, 7});
  check_in_both_families(e);
}

TEST_CASE("rows, packed_info and indices agree on four scans and their gradients") {
  constexpr std::int64_t rows = 5;
  constexpr std::int64_t length = 1000;
  const Ragged ragged = tight(Form::packed_info, Integers(rows, length));
  const auto compiled = [&](std::optional<Form> form) {
    Graph graph;
    const Value x = graph.input("x", f32, {rows, length});
    const Value operand = form ? reshape(x, {-1}) : x;
    const Axis axis = form ? Axis(declare_segments(graph, *form, rows * length)) : Axis(1);
    for (int i = 0; const Value& y : {cumsum(operand, axis), cumsum(operand, axis, exclusive),
                                      cumprod(operand, axis), cumprod(operand, axis, exclusive)}) {
      graph.output_list("scan " + std::to_string(i++), {reshape(y, x.shape()), grad(sum(y), x)});
    }
    return Programs(graph);
  };
  const Programs dense = compiled(std::nullopt);
  const Comparison comparison{.tolerance = {.epsilons = 128}, .layouts = {}};
  for (const Form form : {Form::packed_info, Form::indices}) {
    const Programs segmented = compiled(form);
    // Near 1, products do not vanish.
    for (const HostTensor& x :
         {uniform(f32, {rows, length}, 1, 0, 1), uniform(f32, {rows, length}, 2, 0.99, 1.01)}) {
      const Results expected = run(dense.reference(), {{"x", x}});
      dense.check({{"x", x}}, expected, comparison);
      segmented.check({{"x", x}, describe(ragged, form)[0]}, expected, comparison);
    }
  }
}

}  // namespace
}  // namespace kerf::test
