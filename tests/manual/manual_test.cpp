// Runs the manual's code, as it stands there. The blocks that name a GPU are in guest/manual_test.cpp.
#include <doctest/doctest.h>

#include <cmath>
#include <sstream>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/process.hpp"
#include "kerf/kerf.hpp"
#include "support/disk.hpp"
#include "support/files.hpp"

namespace kerf::test {
namespace {

using Floats = std::vector<float>;

TEST_CASE("the README's program gives what it says") {
#include "manual/README_1.inc"
  CHECK(y == Floats{0, 0, 1, 0, 0, 5, 0, 0, 9});

  const Program saved = compile(Graph::load(in_repository("examples/running_squares.json")), device);
  const Outputs again = saved({{"x", Tensor::from<float>({1, 0, 0, 2, 0, 0, 3, 0, 0}, {3, 3}, device)},
                               {"offsets", Tensor::from({0, 2, 3}, {3}, device)}});
  CHECK(again["y"].to_vector<float>() == y);
}

/// With no indentation, so that a part of a function reads the same in the manual and in its file.
std::string unindented(const std::string& text) {
  std::string result;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);)
    result += line.erase(0, line.find_first_not_of(' ')) + '\n';
  return result;
}

TEST_CASE("the tutorial's C++ and CMake stand word for word in its project") {
  std::string project;
  for (const auto& file : std::filesystem::directory_iterator(in_repository("examples/tutorial")))
    project += unindented(read_file(file).value_or(""));
  const std::string page = unindented(load_file(in_repository("docs/tutorial.md")));
  for (const std::string fence : {"```cpp\n", "```cmake\n"}) {
    REQUIRE(page.find(fence) != std::string::npos);
    for (std::size_t at = 0; (at = page.find(fence, at)) != std::string::npos;) {
      at += fence.size();
      check_contains(project, page.substr(at, page.find("```", at) - at));
    }
  }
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
