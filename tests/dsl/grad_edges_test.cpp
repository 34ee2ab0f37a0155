// Gradients at the edges: equal variables, captured values, extreme operands and gaps.
#include <doctest/doctest.h>

#include <cmath>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr double third = 1.0 / 3;

TEST_CASE("each result of a call is its own variable") {
  Examples e;
  const Value x = e.given(f32, {1, 2});
  const std::vector<std::function<Value()>> twins{[&] { return e.graph.full(f32, {2}, 0); },
                                                  [&] { return x * 2; },
                                                  [&] { return reshape(x, {2}); },
                                                  [&] { return cast(x, f32); },
                                                  [&] { return cat({x}, 0); },
                                                  [&] { return slice(x, 0, 0, to_end); },
                                                  [&] { return broadcast_to(x, {2}); },
                                                  [&] { return chunk(x, 1, 0)[0]; },
                                                  [&] { return cumsum(x, 0); },
                                                  [&] { return grad(sum(x), x); }};
  for (const auto& make : twins) {
    const Value h = make();
    const Value c = make();
    const Values slopes = grad(sum(2 * h + 30 * c + 400 * x), {h, c});
    e.expect_values(slopes[0], {2, 2});
    e.expect_values(slopes[1], {30, 30});
  }
  const Value h = e.graph.full(f32, {2}, 0);
  e.expect_values(grad(sum(2 * h) + 500 * sum(pad(x, 0, 2, 0)), h), {2, 2});
  const Value a = e.graph.full(f32, {}, 1);
  const Value b = e.graph.full(f32, {}, 1);
  e.expect_values(grad(a + 5 * b, a), {1});
  e.check();
}

TEST_CASE("equal results are still computed once") {
  Graph g;
  const Value x = g.input("x", f32, {8});
  g.output("y", cumsum(x, 0) + cumsum(reshape(x, {8}), 0));
  const std::string source = compile(g, Device::cpu()).explain({.source = true});
  CHECK(source.find("scan_team") == source.rfind("scan_team"));
}

TEST_CASE("a monoid is differentiated by all that it captures") {
  Examples e;
  const Value s = e.graph.scalar("s", f32);
  e.inputs.emplace_back("s", 0.5);
  const Value k = 2 * s;
  const Monoid captures{
      {0}, [&](const Values& a, const Values& b) { return Values{a[0] + b[0] + k * a[0] * b[0]}; }};
  const Value x = e.given(f32, {3, 5});
  const Values slopes = grad(reduce({x}, captures, 0)[0], {k, s});
  e.expect_values(slopes[0], {15});
  e.expect_values(slopes[1], {30});

  const Monoid from_s{{s}, [](const Values& a, const Values& b) { return Values{maximum(a[0], b[0])}; }};
  e.expect_values(grad(sum(scan({x}, from_s, 0, {.exclusive = true})[0]), s), {1});
  e.expect_values(grad(sum(scan({x}, from_s, 0)[0]), s), {0});
  const Segments with_two_empty = Segments::from_offsets(e.given(i32, {0, 0, 2, 2}));
  e.expect_values(grad(sum(reduce({x}, from_s, with_two_empty)[0]), s), {2});
  e.expect_values(grad(reduce({slice(x, 0, 0, 0)}, from_s, 0)[0], s), {1});
  e.check();
}

TEST_CASE("the shares of a log-sum survive large operands") {
  Examples e;
  const Value x = e.given(f32, {-3e8, -3e8, -3e8});
  const Segments whole = Segments::from_lengths(e.given(i32, {3}));
  for (const Axis& along : {Axis(0), Axis(whole)}) {
    e.expect_values(grad(sum(logsumexp(x, along)), x), {third, third, third});
    e.expect_values(grad(select(logcumsumexp(x, along), 0, 2), x), {third, third, third});
    e.expect_values(grad(select(logcumsumexp(x, along, {.exclusive = true, .reverse = true}), 0, 0), x),
                    {0, 0.5, 0.5});
    e.expect_values(grad(select(logcumsumexp(x, along, {.init = Value(-3e8)}), 0, 2), x), {0.25, 0.25, 0.25});
  }
  const Value ends = e.given(f32, {-inf, 1, inf});
  e.expect_values(grad(logsumexp(ends), ends), {0, 0, 1});
  e.expect_values(grad(sum(logcumsumexp(ends, 0)), ends), {0, 1, 1});
  e.check({.epsilons = 4});
}

TEST_CASE("derivatives hold at 0 and at tiny, huge and infinite operands") {
  Examples e;
  const auto slopes = [&](Value (*f)(const Operand&), const Reals& at, const Reals& wanted) {
    const Value x = e.given(f32, at);
    e.expect_values(grad(sum(f(x)), x), wanted);
  };
  slopes(sigmoid, {20, -20, inf, -inf}, {std::exp(-20.0), std::exp(-20.0), 0, 0});
  slopes(tanh, {10, -inf, 0}, {4 * std::exp(-20.0), 0, 1});
  slopes(asinh, {1e30, inf, 0}, {1e-30, 0, 1});
  slopes(acosh, {1e30, inf}, {1e-30, 0});
  slopes(log10, {0x1p-128}, {0x1p128 / std::log(10.0)});
  constexpr double near_one = 1 - 0x1p-13 - 0x1p-24;
  slopes(atanh, {near_one}, {1 / (1 - near_one * near_one)});
  slopes(asin, {near_one}, {1 / std::sqrt(1 - near_one * near_one)});
  for (const auto f : {silu, gelu, softplus, relu}) slopes(f, {-inf, -3e38, 3e38, inf}, {0, 0, 1, 1});

  const Value a = e.given(f32, {0, 6e-26, 6e25, inf, 1});
  const Value b = e.given(f32, {0, 8e-26, 8e25, 1, -inf});
  const Values of_angle = grad(sum(atan2(a, b)), {a, b});
  e.expect_values(of_angle[0], {0, 8e24, 8e-27, 0, 0});
  e.expect_values(of_angle[1], {0, -6e24, -6e-27, 0, 0});
  e.expect_values(grad(sum(hypot(a, b)), a), {0, 0.6, 0.6, 1, 0});
  const Value exponent = e.given(f32, {-1});
  e.expect_values(grad(sum(pow(e.given(f32, {inf}), exponent)), exponent), {0});
  e.check({.epsilons = 8, .scale = 0});
}

TEST_CASE("activations give their limits at infinity") {
  Examples e;
  const Value x = e.given(f32, {-inf, inf});
  for (const Value& y : {relu(x), silu(x), gelu(x), softplus(x), leaky_relu(x, 0)})
    e.expect_values(y, {0, inf});
  e.expect_values(sigmoid(x), {0, 1});
  e.expect_values(elu(x), {-1, inf});
  e.expect_values(leaky_relu(x), {-inf, inf});
  e.check();
}

TEST_CASE("nothing in a gap reaches a gradient") {
  for (const Form form : counted_forms) {
    Examples e;
    const Ragged two_of_three{{{0, 2}}, 3};
    const HostTensor descriptor =
        form == Form::sorted_ids ? vector_of(i32, {0, 0, -1}) : descriptor_of(two_of_three, form);
    const Segments s = segments_from(e.given(descriptor), form, 1);
    const Value x = e.given(f32, {1, 2, not_a_number});
    const Value w = e.given(HostTensor(f32, {}, {1}));
    const auto by_w = [&](const Value& y) { return grad(sum(y), w); };
    e.expect_values(by_w(sum(x * w, s)), {3});
    e.expect_values(by_w(cumsum(x * w, s) + cummax(x * exp(w - 1), s)), {7});
    e.expect_values(by_w(sum(slice(cat({x * w, x}, 0), 0, 0, 3), s)), {3});
    e.expect_values(by_w(sum(flip(flip(x, 0) * w, 0), s)), {3});
    e.expect_values(by_w(to_padded(x * w, s, 4)), {3});
    e.expect_values(by_w(from_padded(unsqueeze(x, 0) * w, s, 3)), {3});
    e.expect_values(by_w(softmax(x * w, s)), {0});
    e.expect_values(select(grad(sum(logcumsumexp(x, s, {.init = Value(0)})), x), 0, 2), {0});

    // With channels, through a split of them and a dense sum.
    const Value wide = stack({x, 10 * x}, 1) * w;
    e.expect_values(by_w(sum(select(wide, 1, 0) + sum(wide, 1), s)), {36});
    e.expect_values(by_w(sum(transpose(transpose(stack({x, x}, 1), 0, 1) * w, 0, 1), s)), {6});
    e.check({.epsilons = 4});
  }
}

}  // namespace
}  // namespace kerf::test
