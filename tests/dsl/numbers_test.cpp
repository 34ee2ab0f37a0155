// A value is one number whoever reads it, and a number that does not fit its type never wraps.
#include <doctest/doctest.h>

#include <cmath>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr Reduce keep{.keep = true};
constexpr double one_third = 1.0 / 3;

TEST_CASE("a maximum and a subtraction see the same 16-bit value") {
  for (const DType type : {f16, bf16}) {
    Examples e;
    const Value x = e.given(type, {21, 3, 1});
    const Segments whole = Segments::from_offsets(e.given(i32, {0, 3}));
    for (const Axis& along : {Axis(0), Axis(whole)}) {
      e.expect_values(softmax(where(x < 0, x, -1e9), along), {one_third, one_third, one_third});
      e.expect_values(softmax(x / 1e-5, along), {1, 0, 0});
      e.expect_values(exp(log_softmax(x / 1e-5, along)), {1, 0, 0});
      e.expect_values(grad(sum(softmax(x / 1e-5, along) * x), x), {1, 0, 0});
    }
    const Value y = x * 0.37;
    e.expect_values(amax(y - amax(y)), {0});
    e.expect_values(y == amax(y, 0, keep), {1, 0, 0});
    e.expect_values(cummax(flip(y, 0), 0) - flip(y, 0), {0, 0, 0});
    // 1.11 lies between two values of either type, and would round to the lower.
    const double below = 1.109375;
    e.expect_values((y > below) == (y - below > 0), {1, 1, 1});
    // Only their unrounded values tell these apart.
    const Value close = 1 + e.given(type, {0, 2, 1}) * 1e-5;
    e.expect_values(argsort(close, 0), {0, 2, 1});
    e.expect_values(argmax(close, 0), {1});
    e.check({.epsilons = 1});
  }
}

TEST_CASE("data equals the number that it was rounded from, but no number beyond its type") {
  for (const DType type : {f16, bf16, f32}) {
    Examples e;
    const Value x = e.given(type, {0.1, 0, inf});
    e.inputs.emplace_back("tenth", 0.1);
    e.expect_values(x == 0.1, {1, 0, 0});
    e.expect_values(flip(x, 0) == e.graph.scalar("tenth", f32), {0, 0, 1});
    e.expect_values(where(x == 0, 0.3, x) == 0.3, {0, 1, 0});
    e.expect_values(x > 1e5, {0, 0, 1});
    e.expect_values(x > 1e300, {0, 0, 1});
    e.expect_values(x >= 1e-300, {1, 0, 1});
    e.inputs.insert(e.inputs.end(), {{"huge", 1e300}, {"tiny", 1e-300}, {"long_tenth", 0.1}});
    e.expect_values(x > e.graph.scalar("huge", f64), {0, 0, 1});
    e.expect_values(e.graph.scalar("tiny", f64) <= x, {1, 0, 1});
    e.expect_values(x == e.graph.scalar("long_tenth", f64), {1, 0, 0});
    e.check();
  }
}

TEST_CASE("comparisons, minima, maxima and clamps are exact for numbers beyond the type") {
  Examples e;
  const Value x = e.given(u8, {0, 9, 255});
  const Value limit = e.graph.scalar("limit", i32);
  const Value size = as_value(e.graph.dim("size"));
  const Value total = sum(x) + 36;
  e.inputs.insert(e.inputs.end(), {{"limit", 300}, {"size", 300}});
  for (const Value& beyond : {Value(300), limit, size, total}) {
    e.expect(clamp(x, -beyond, beyond), vector_of(u8, {0, 9, 255}));
    e.expect(minimum(beyond, x), vector_of(u8, {0, 9, 255}));
    e.expect_values(x < beyond, {1, 1, 1});
    e.expect_values(x == beyond - 291 - 256, {0, 0, 0});
    e.expect_values(x > -beyond, {1, 1, 1});
  }
  e.expect_values(e.given(i32, {16777217}) > 16777216.5, {1});
  e.check();
}

TEST_CASE("a literal that does not fit is refused at the build") {
  Graph g;
  const Value bytes = g.input("bytes", u8, {3});
  const Value words = g.input("words", i32, {3});
  CHECK_REFUSED(words * ((std::int64_t{1} << 32) + 5), GraphError, "4294967301 does not fit i32");
  CHECK_REFUSED(bytes + -1, GraphError, "-1 does not fit u8, which holds 0..255");
  CHECK_REFUSED(g.full(u8, {3}, 777), GraphError, "full: 777 does not fit u8");
  CHECK_REFUSED(g.full(u8, {3}, 777.0), GraphError, "777 does not fit u8");
  CHECK_REFUSED(pad(words, 0, 1, 1, inf), GraphError, "inf does not fit i32");
  CHECK_REFUSED(where(bytes > 0, bytes, 256), GraphError, "256 does not fit u8");
  CHECK_REFUSED(maximum(bytes, 300), GraphError, "300 does not fit u8");
  CHECK_REFUSED(cummax(bytes, 0, {.init = Value(300)}), GraphError, "300 does not fit u8");
  CHECK_REFUSED(g.iota(300, u8), GraphError, "to fit u8");
  CHECK_REFUSED(words + SIZE_MAX, GraphError, "does not fit i64");
  CHECK_REFUSED(slice(words, 0, 0, SIZE_MAX), GraphError, "does not fit");
  CHECK_REFUSED(sum(words, std::int64_t{1} << 32), GraphError, "there is no axis");
  CHECK_REFUSED(g.constant(std::vector{SIZE_MAX}, {1}), GraphError, "does not fit i64");
}

TEST_CASE("a scalar or size that does not fit is refused at the run") {
  Graph g;
  const Value x = g.input("x", u8, {2});
  const int line = __LINE__ + 1;
  g.output("y", x * (g.scalar("factor", i32) + 1) + g.full(u8, {2}, as_value(g.dim("n"))));
  const Programs programs(g);
  for (const Program& program : programs.all()) {
    const auto with = [&](auto factor, int n) {
      return run(program, {{"x", vector_of(u8, {1, 2})}, {"factor", factor}, {"n", n}}).at("y").reals();
    };
    CHECK(with(2, 7) == Reals{10, 13});
    CHECK_REFUSED(with(255, 7), ArgumentError,
                  ("numbers_test.cpp:" + std::to_string(line) + ": *: 256 does not fit u8").c_str());
    CHECK_REFUSED(with(2, 300), ArgumentError, "full: 300 does not fit u8");
    CHECK_REFUSED(with(SIZE_MAX, 7), ArgumentError, "does not fit i32");
  }
}

TEST_CASE("a host conversion refuses what the type cannot hold") {
  const Device cpu = Device::cpu();
  CHECK_REFUSED(Tensor::from(std::vector{1, 300}, u8, {2}, cpu), ArgumentError,
                "element 1: 300 does not fit u8");
  CHECK_REFUSED(Tensor::from(std::vector{SIZE_MAX}, {1}, cpu), ArgumentError, "does not fit i64");
  CHECK_REFUSED(Tensor::from({1e10}, {1}, cpu).to_vector<int>(), ArgumentError, "does not fit i32");
  CHECK_REFUSED(Tensor::from({-1}, {1}, cpu).to_vector<unsigned>(), ArgumentError, "-1 does not fit");
  CHECK_REFUSED(Tensor::from({70000}, {1}, cpu).to_vector<std::uint16_t>(), ArgumentError,
                "70000 does not fit");
  CHECK(Tensor::from({65535, 0}, {2}, cpu).to_vector<std::uint16_t>() ==
        std::vector<std::uint16_t>{65535, 0});
}

TEST_CASE("a size is a double beside a float, until it meets a tensor") {
  Examples e;
  const Value n = as_value(e.graph.dim("n"));
  e.inputs.insert(e.inputs.end(), {{"n", 7}, {"half", 0.5}, {"count", 7}});
  const Value one = e.given(f64, {1});
  e.expect_values(one * (1.0 / as_value(7)), {1.0 / 7});
  e.expect_values(one * (1 / n), {1.0 / 7});
  e.expect_values(one * (e.graph.scalar("half", f32) / n), {0.5 / 7});
  e.expect_values(one * sqrt(e.graph.scalar("count", i32)), {std::sqrt(7.0)});
  e.check({.epsilons = 1, .scale = 0});
  CHECK((e.given(bf16, {1}) * (1.0 / n)).dtype() == bf16);
  CHECK((e.given(i32, {1}) * (1.0 / n)).dtype() == f32);
}

TEST_CASE("statistics survive a large mean") {
  Examples e;
  const Segments halves = Segments::from_offsets(e.given(i32, {0, 400, 1000}));
  for (const double level : {23000.37, 1.1e37}) {
    const Value x = e.given(filled(f32, {1000}, level));
    for (const Axis& along : {Axis(0), Axis(halves)}) {
      e.expect(layer_norm(x, along), filled(f32, {1000}, 0));
      e.expect(broadcast_to(mean(x, along, keep) / level, {1000}), filled(f32, {1000}, 1));
    }
  }
  e.expect_values(layer_norm(e.given(f32, {8388608, 8388610, 8388610, 8388608}), 0, 0), {-1, 1, 1, -1});
  e.check({.epsilons = 8});
}

TEST_CASE("what PyTorch allows, kerf allows") {
  Examples e;
  const Value one = e.given(HostTensor(f32, {}, {3}));
  for (const int axis : {0, -1}) {
    for (const Value& same :
         {sum(one, axis), mean(one, axis, keep), amax(one, {axis}), logsumexp(one, axis), cumsum(one, axis),
          logcumsumexp(one, axis), sort(one, axis), topk(one, 1, axis).values, squeeze(one, axis),
          flip(one, axis), transpose(one, axis, 0), gather(one, argmax(one, axis), axis),
          scatter_add(one, argsort(one, axis), 0, axis)})
      e.expect(same, HostTensor(f32, {}, {3}));
    e.expect(softmax(one, axis), HostTensor(f32, {}, {1}));
  }
  CHECK_REFUSED(sum(one, 1), GraphError, "there is no axis 1");

  const Dim n = e.graph.dim("n");
  const Value x = e.graph.input("x", i32, {4 * n});
  e.inputs.insert(e.inputs.end(), {{"x", counting(i32, {8})}, {"k", 1}});
  e.expect(chunk(x, 4, 0)[3], vector_of(i32, {6, 7}));
  CHECK(chunk(x, 4, 0)[1].shape() == Shape{n});
  e.expect(chunk(x, 3, 0)[2], vector_of(i32, {6, 7}));
  const Dim k = e.graph.dim("k");
  e.expect(pad(x, 0, k - 3, 2 - k, -1), vector_of(i32, {2, 3, 4, 5, 6, 7, -1}));
  e.expect(pad(x, 0, k, k - 6, -1), vector_of(i32, {-1, 0, 1, 2}));
  e.check({.epsilons = 2});
}

TEST_CASE("an index never broadcasts along the axis that it indexes") {
  Examples e;
  const Value index = e.given(HostTensor(i32, {2, 1}, {1, 0}));
  e.expect_values(scatter_add(e.graph.full(f32, {2, 2}, 0), index, e.given(counting(f32, {2, 3})) + 1, 1),
                  {0, 1, 4, 0});
  e.check();
}

}  // namespace
}  // namespace kerf::test
