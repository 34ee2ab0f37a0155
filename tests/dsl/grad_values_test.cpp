// Gradients at zeros, ties and infinities, where finite differences cannot tell.
#include <doctest/doctest.h>

#include <cmath>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

Value total_gradient(const Value& y, const Value& x) { return grad(sum(y), x); }

TEST_CASE("gradients of products are right at zero and below it") {
  Examples e;
  const Value with_zero = e.given(f32, {3, 0, 5, 2});
  e.expect_values(total_gradient(cumprod(with_zero, 0), with_zero), {1, 48, 0, 0});
  e.expect_values(total_gradient(cumprod(with_zero, 0, {.exclusive = true}), with_zero), {1, 18, 0, 0});
  e.expect_values(grad(prod(with_zero), with_zero), {0, 30, 0, 0});
  const Value negative = e.given(HostTensor(f32, {2, 3}, {2, -1, 3, 2, -3, 4}));
  e.expect_values(total_gradient(cumprod(negative, 1), negative), {-3, 8, -2, -14, 10, -6});
  const Value flat = reshape(negative, {6});
  e.expect_values(total_gradient(cumprod(flat, Segments::from_lengths(e.given(i32, {3, 3}))), flat),
                  {-3, 8, -2, -14, 10, -6});
  e.check();
  e.check({}, small_tiles());
}

TEST_CASE("an overflowing product leaves no NaN in the gradient") {
  Examples e;
  Reals factors(300, 2);
  factors[0] = factors[1] = 0;
  const Value x = e.given(f32, factors);
  Reals expected(300);
  expected[0] = 1;
  e.expect_values(total_gradient(cumprod(x, 0), x), expected);
  e.check();
}

TEST_CASE("the gradient of a maximum goes to the first winner") {
  Examples e;
  const Value x = e.given(f32, {2, 2, 1});
  e.expect_values(total_gradient(cummax(x, 0), x), {3, 0, 0});
  e.expect_values(total_gradient(cummax(x, 0, {.reverse = true}), x), {0, 2, 1});
  e.expect_values(grad(amax(x), x), {1, 0, 0});
  e.expect_values(total_gradient(maximum(x, 2), x), {1, 1, 0});
  e.expect_values(total_gradient(minimum(2, x), x), {0, 0, 1});
  e.expect_values(total_gradient(relu(x - 1), x), {1, 1, 0});
  const Value half = e.given(f16, {0.1, 0.7, 0.3});
  e.expect_values(grad(amax(exp(half)), half), {0, 2.014, 0});
  e.check({.epsilons = 1, .scale = 0});
}

TEST_CASE("the gradient of logsumexp is 0 at minus infinity") {
  Examples e;
  const Value x = e.given(f32, {-inf, -inf, 5});
  e.expect_values(vjp({logcumsumexp(x, 0)}, {e.given(f32, {0, 0, 1})}, {x})[0], {0, 0, 1});
  e.expect_values(total_gradient(logcumsumexp(x, 0), x), {0, 0, 1});
  e.expect_values(grad(logsumexp(x), x), {0, 0, 1});
  e.expect_values(grad(logsumexp(slice(x, 0, 0, 2)), x), {0, 0, 0});
  e.check();
}

TEST_CASE("garbage in a gap reaches no gradient") {
  Examples e;
  const Segments segments = Segments::from_offsets(e.given(i32, {1, 3}));
  const Value x = e.given(f32, {not_a_number, 2, 2, inf});
  const Value upstream = e.given(f32, {inf, 1, 0, not_a_number});
  const auto gradient = [&](const Value& y) { return vjp({y}, {upstream}, {x})[0]; };
  e.expect_values(gradient(cumsum(x, segments)), {0, 1, 0, 0});
  e.expect_values(gradient(cumprod(x, segments, {.reverse = true})), {0, 2, 2, 0});
  e.expect_values(gradient(cummax(x, segments)), {0, 1, 0, 0});
  e.expect_values(gradient(logcumsumexp(x, segments)), {0, 1, 0, 0});
  e.expect_values(gradient(linear_scan(x, x, segments)), {0, 1, 0, 0});
  e.expect_values(gradient(softmax(x, segments)), {0, 0.25, -0.25, 0});
  e.expect_values(gradient(shift(x, segments, -1)), {0, 0, 1, 0});
  e.expect_values(total_gradient(prod(x, segments), x), {0, 2, 2, 0});
  e.expect_values(total_gradient(mean(x, segments), x), {0, 0.5, 0.5, 0});
  e.expect_values(total_gradient(logsumexp(x, segments), x), {0, 0.5, 0.5, 0});
  e.check_reference({.epsilons = 2});
}

TEST_CASE("a gradient has its operand's dtype, and is 0 where nothing flows") {
  Examples e;
  const Value x = e.given(f16, {1, 2});
  const Value unused = e.given(f64, {1, 2, 3});
  const Values gradients = grad(sum(cast(x, f64) * stop_gradient(x) + cast(x, i32)), {x, unused});
  e.expect(gradients[0], vector_of(f16, {1, 2}));
  e.expect(gradients[1], vector_of(f64, {0, 0, 0}));
  const Value gain = e.graph.scalar("gain", f32);
  e.inputs.emplace_back("gain", 3);
  e.expect(grad(sum(x * gain * gain), gain), filled(f32, {}, 18));
  e.check_reference();
}

TEST_CASE("the gradient of a split is one cat") {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("B"), 96});
  graph.output("dx", vjp(split(x, 32, 1), graph.input_list("g", 3, f32, {x.size(0), 32}), {x})[0]);
  const std::string explanation = compile(graph, Device::cpu()).explain();
  check_contains(explanation, "1 kernel, workspace 0 B");
  check_contains(explanation, "kernel 1: 3 pieces");
}

}  // namespace
}  // namespace kerf::test
