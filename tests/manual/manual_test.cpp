// Runs the manual's code, as it stands there. The blocks that name a GPU are in guest/manual_test.cpp.
#include <doctest/doctest.h>

#include <cmath>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/process.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

using Floats = std::vector<float>;

TEST_CASE("the README's program gives what it says") {
#include "manual/README_1.inc"
  CHECK(y == Floats{0, 0, 1, 0, 0, 5, 0, 0, 9});
}

TEST_CASE("the tutorial gives what it says") {
  const WorkingFolder folder;
#include "manual/tutorial_1.inc"
#include "manual/tutorial_2.inc"
  CHECK(result == Floats{2, 3, 0, 0, 5, 6});
#include "manual/tutorial_3.inc"
  check_contains(plan, "separate because");
#include "manual/tutorial_4.inc"
  CHECK(d_scores == Floats{-1, 1, 0});
#include "manual/tutorial_5.inc"
  CHECK(out.to_vector<float>() == result);
#include "manual/tutorial_6.inc"
  CHECK(shipped(inputs)["d_scores"].to_vector<float>() == d_scores);
}

TEST_CASE("the manual's segments and monoid") {
  Examples e;
  Graph& g = e.graph;
  const Value offsets = e.given(i32, {0, 2, 3});
  const Value tau = e.given(f32, {inf, 1, std::log(2)});
  const Value rgb = e.given(counting(f32, {3, 3}));
#include "manual/graphs_1.inc"
  e.expected["colour"] = HostTensor(f32, {2, 3}, {0, 1, 2, 3, 3.5, 4});
  const Value a = e.given(f32, {5, 2, 7});
  const Value b = e.given(f32, {3, 1, 4});
  const Segments& sequences = rays;
#include "manual/graphs_2.inc"
  e.expect_values(h, {3, 7, 4});
  e.check({.epsilons = 4});
}

TEST_CASE("the manual's top-k") {
  Examples e;
  const Value logits = e.given(counting(f32, {1, 100}));
  const Value distance = e.given(f32, {3, 1, 2});
  const double temperature = 0.5;
  const int k = 2;
#include "manual/graphs_3.inc"
  e.expect_values(select(values, 1, -1), {100});
  e.expect_values(select(indices, 1, 0), {99});
  e.expect_values(nearest, {1, 2});
  e.check();
}

TEST_CASE("the manual's ways to run") {
  Graph g;
  g.output("y", g.input("x", f32, {g.dim("N")}) * g.scalar("scale", f32));
  const Device device = Device::best();
  const Tensor x = Tensor::from<float>({2, 4}, {2}, device);
  const Tensor y = Tensor::empty(f32, {2}, device);
  const Tensor again = Tensor::empty(f32, {2}, device);
  const Args arguments{{"x", x}, {"scale", 2}, {"y", again}};
  void* const stream = nullptr;
  void* const workspace = nullptr;
  const std::size_t bytes = 0;
#include "manual/running_1.inc"
#include "manual/running_2.inc"
  bound.launch();
  CHECK(out["y"].to_vector<float>() == Floats{1, 2});
  CHECK(y.to_vector<float>() == Floats{1, 2});
  CHECK(again.to_vector<float>() == Floats{4, 8});
}

TEST_CASE("the manual's Function") {
  const WorkingFolder folder;
  const std::vector list_of_tensors(2, Tensor::from<float>({1}, {1, 1}, Device::best()));
  const Tensor tensor = Tensor::from<float>({1, 2}, {1, 2}, Device::best());
#include "manual/deployment_2.inc"
  CHECK(copies.size() == 2);
  CHECK(joined.to_vector<float>() == Floats{2.1F, 3.1F});
}

}  // namespace
}  // namespace kerf::test
