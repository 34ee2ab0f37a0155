// Runs the manual's code, as it stands there. The blocks that name a GPU are in guest/manual_test.cpp.
#include <doctest/doctest.h>

#include <cmath>
#include <iostream>
#include <sstream>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/process.hpp"
#include "kerf/testing.hpp"
#include "support/disk.hpp"
#include "support/files.hpp"

namespace kerf::test {
namespace {

using Floats = std::vector<float>;

TEST_CASE("the README's program gives what it says") {
  std::stringbuf printed;
  const std::unique_ptr<std::streambuf, void (*)(std::streambuf*)> restored(
      std::cout.rdbuf(&printed), [](std::streambuf* own) { std::cout.rdbuf(own); });
#include "manual/README_1.inc"
  std::cout.rdbuf(restored.get());
  CHECK(printed.str() == "[[0. 0. 1.]\n [0. 0. 5.]\n [0. 0. 9.]]\nsuccess\n");
  const Floats y = out["y"].to_vector<float>();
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

TEST_CASE("the manual's ragged tensors") {
  Examples e;
  const int n = 3;
  const int m = 4;
  const Ragged history{e.given(f32, {1, 2, 9}), Segments::from_lengths(e.given(i32, {2, 1}))};
  const Ragged candidates{e.given(f32, {4, 5, 6, 2}), Segments::from_lengths(e.given(i32, {3, 1}))};
#include "manual/ragged_1.inc"
  e.expect_values(best, {18, 12, 11, -inf});
  e.expect_values(places, {1, 0, 0, -1});
  e.check_reference();
}

TEST_CASE("the op reference's examples give what they say") {
  Graph g;
  const Value x = transpose(g.input("transposed", f32, {3, 2}), 0, 1);
  const Value v = g.constant<float>({3, 1, 2}, {3});
  const Device device = Device::cpu();
#include "manual/ops_1.inc"
#include "manual/ops_2.inc"
#include "manual/ops_3.inc"
#include "manual/ops_4.inc"
#include "manual/ops_5.inc"
#include "manual/ops_6.inc"
#include "manual/ops_7.inc"
#include "manual/ops_8.inc"
#include "manual/ops_9.inc"
  const std::vector<std::pair<Value, Floats>> claims{{gated, {0, 4, 6, 8, 10, 12}},
                                                     {rotated, {2, 3, 1, 5, 6, 4}},
                                                     {columns, {3, 0, 6, 0}},
                                                     {after, {5, 3, 0, 11, 6, 0}},
                                                     {centred, {-1, 0, 1, -1, 0, 1}},
                                                     {best, {3, 2}},
                                                     {places, {0, 2}},
                                                     {slope, {6, 2, 4}},
                                                     {shares, {0.75, 0.25, 1}}};
  for (std::size_t i = 0; i < claims.size(); ++i) g.output(std::to_string(i), claims[i].first);
  const Outputs outputs = compile(g, device)({{"transposed", transposed}});
  for (std::size_t i = 0; i < claims.size(); ++i)
    CHECK_MESSAGE(outputs[std::to_string(i)].to_vector<float>() == claims[i].second, i);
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

#include "manual/testing-graphs_1.inc"

TEST_CASE("the manual's backward graph and rule") {
#include "manual/training_1.inc"
  const Device device = Device::cpu();
  const Args inputs{{"x", Tensor::from<float>({0, 0, 0, 0}, {1, 4}, device)},
                    {"d_y", Tensor::from<float>({16, 0, 0, 0}, {1, 4}, device)}};
  CHECK(compile(gradients, device)(inputs)["d_x"].to_vector<float>() == Floats{3, -1, -1, -1});

  Graph g;
  const Value x = g.constant({0.25F}, {1});
#include "manual/training_2.inc"
  g.output("both", cat({rounded, grad(sum(rounded), x)}, 0));
  CHECK(compile(g, device)({})["both"].to_vector<float>() == Floats{0, 1});
}

TEST_CASE("the manual's bad request") {
  Graph g;
  g.output("y", take(g.constant({1, 2}, {2}), g.input("index", i32, {1}), 0));
  const Device device = Device::best();
  const Program program = compile(g, device);
  const Args arguments{{"index", Tensor::from({2}, {1}, device)}, {"y", Tensor::empty(i32, {1}, device)}};
  void* const stream = nullptr;
  void* const workspace = nullptr;
  const std::size_t bytes = 0;
  std::string reason;
  const auto reject = [&](const char* message) { reason = message; };
#include "manual/embedding_2.inc"
  check_contains(reason, "entry 0 is 2");
}

TEST_CASE("the manual's Function") {
  const WorkingFolder folder;
  const std::vector list_of_tensors(2, Tensor::from<float>({1}, {1, 1}, Device::best()));
  const Tensor tensor = Tensor::from<float>({1, 2}, {1, 2}, Device::best());
#include "manual/deployment_2.inc"
  CHECK(copies.size() == 2);
  CHECK(joined.to_vector<float>() == Floats{2.1F, 3.1F});
}

TEST_CASE("the manual's cache takes a key, and its cutoffs keep the best logits") {
#include "manual/serving_1.inc"
  const Value logits = graph.constant<float>({1, 9, 3, 8.5}, {1, 4});
  const int k = 3;
  const double top_p = 0.9;
#include "manual/serving_2.inc"
  graph.output("least", cat({kth, nucleus}, 1));
  const Device cpu = Device::cpu();
  const Tensor pages = Tensor::from(Floats(16 * 128), bf16, {1, 16, 128}, cpu);
  const Outputs outputs = compile(graph, cpu)({{"cache", pages},
                                               {"keys", Tensor::from(Floats(128, 2), bf16, {1, 128}, cpu)},
                                               {"slots", Tensor::from<std::int64_t>({15}, {1}, cpu)}});
  CHECK(pages.to_vector<float>().back() == 2);
  CHECK(outputs["least"].to_vector<float>() == Floats{3, 8.5});
}

}  // namespace
}  // namespace kerf::test
