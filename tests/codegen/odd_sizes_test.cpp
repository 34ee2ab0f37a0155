// Pieces that are empty at the run, sizes with odd names, and sizes that many slices have made.
#include <doctest/doctest.h>

#include <cmath>
#include <ctime>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/process.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("a collective stores nothing into a piece that is empty at the run") {
  using Collective = Value (*)(const Value&);
  const std::vector<Collective> collectives{
      [](const Value& x) { return cumsum(x, 0); }, [](const Value& x) { return sort(x, 0); },
      [](const Value& x) { return sum(stack({x, x}, 1), 1); },
      [](const Value& x) { return cumsum(x, Segments::from_flags(x > 0)); }};
  for (const Options& options : {Options{}, Options{.profiles = {{{"n", 0, 4, 8}}}}}) {
    Graph g;
    const Dim n = g.dim("n");
    const Value x = g.input("x", f32, {n});
    const Value z = g.input("z", f32, {2, 1});
    Results expected;
    for (const Collective collective : collectives) {
      const Value halves = reshape(slice(collective(x), 0, 0, n / 2 * 2), {2, n / 2});
      const std::string number = std::to_string(expected.size());
      g.output("halves" + number, halves);
      g.output("joined" + number, cat({halves, z}, 1));
      expected.emplace("joined" + number, HostTensor(f32, {2, 1}, {100, 200}));
    }
    const Programs programs(g, options);
    const HostTensor column(f32, {2, 1}, {100, 200});
    programs.check({{"x", vector_of(f32, {7})}, {"z", column}}, expected);
    programs.check({{"x", counting(f32, {5})}, {"z", column}});
  }
}

TEST_CASE("the gradient through a top-k of no winners is zero") {
  Graph g;
  const Value x = g.input("x", f32, {2, 3});
  const Value winners = reshape(topk(x, g.dim("k"), 1).values, {-1});
  g.output("dx", grad(sum(cumsum(cat({winners, g.full(f32, {2}, 1)}, 0), 0)), x));
  const Programs programs(g, {.profiles = {{{"k", 0, 2, 3}}}});
  programs.check({{"x", counting(f32, {2, 3})}, {"k", 0}}, {{"dx", HostTensor(f32, {2, 3})}});
  programs.check({{"x", counting(f32, {2, 3})}, {"k", 1}},
                 {{"dx", HostTensor(f32, {2, 3}, {0, 0, 4, 0, 0, 3})}});
}

TEST_CASE("a size's name is only text") {
  Graph g;
  const Value bias = g.input("bias", f32, {8});
  g.output("y", g.input("x", f32, {g.dim("n") + 1, 8}) + bias);
  g.output("w", g.input("z", f32, {g.dim("n + 1"), 8}) + bias);
  Programs(g).check(
      {{"x", counting(f32, {9, 8})}, {"z", counting(f32, {4, 8})}, {"bias", counting(f32, {8})}});
}

TEST_CASE("pieces whose named widths add up to one column") {
  const Graph g = Graph::load(in_repository("tests/codegen/widths_that_sum_to_one.json"));
  const Programs programs(g);
  for (const int a : {0, 1}) {
    programs.check({{"x0", whole_numbers(f32, {3, 8, 2}, 1, -9, 9)},
                    {"x1", whole_numbers(f32, {3, 1, 1}, 2, -9, 9)},
                    {"x2", whole_numbers(f32, {3, 8, 2}, 3, -9, 9)},
                    {"x3", whole_numbers(f32, {3, 8}, 4, -9, 9)},
                    {"A", a},
                    {"C", 6}});
  }
}

TEST_CASE("ids may be padded with -1 at either end") {
  for (const Options& options : {Options{}, small_tiles()}) {
    Examples e;
    const Value x = e.given(f32, {1, 10, 100, 1000});
    const auto sums = [&](const Reals& ids) { return sum(x, Segments::from_indices(e.given(i64, ids), 2)); };
    e.expect_values(sums({0, 1, -1, -1}), {1, 10});
    e.expect_values(sums({-1, 0, 0, -1}), {110, 0});
    e.expect_values(sums({-1, -1, -1, 1}), {0, 1000});
    e.expect_values(sums({-1, -1, -1, -1}), {0, 0});
    e.check({}, options);
  }
}

TEST_CASE("slicing a slice 200 times plans in a moment, and the graph can be saved") {
  using Step = std::function<Value(Graph&, const Value&)>;
  const std::vector<std::pair<Step, std::int64_t>> steps_and_lengths{
      {[](Graph&, const Value& y) { return slice(y, 0, 0, y.size(0) - 1); }, 800},
      {[](Graph&, const Value& y) { return slice(y, 0, 1, -1); }, 600},
      {[](Graph&, const Value& y) { return slice(y, 0, 0, y.size(0) - 3); }, 400},
      {[](Graph& g, const Value& y) { return slice(cat({y, g.full(f32, {1}, 5)}, 0), 0, -128, to_end); },
       128},
      {[](Graph& g, const Value& y) { return slice(y, 0, -g.dim("k"), to_end); }, 7}};
  for (const auto& [step, length] : steps_and_lengths) {
    CAPTURE(length);
    const std::clock_t start = std::clock();
    Graph g;
    Value y = g.input("x", f32, {g.dim("n")});
    g.dim("k");
    for (int i = 0; i < 200; ++i) y = step(g, y);
    g.output("y", y);
    const Options options{.profiles = {{{"n", 0, 1000, 1 << 20}}}};
    compile(g, Device::cpu(), options).explain();
    // A second in a plain build. Tests may run under sanitizers.
    CHECK(std::clock() - start < 10 * CLOCKS_PER_SEC);

    const ScratchFolder folder;
    g.save(folder.path() / "graph.json");
    const Programs programs(Graph::load(folder.path() / "graph.json"), options);
    const Inputs inputs{{"x", counting(f32, {1000})}, {"k", 7}};
    CHECK(programs.reference().output_shape("y", shapes_of(inputs)) == Sizes{length});
    programs.check(inputs);
    programs.check({{"x", counting(f32, {2})}, {"k", 0}});
  }
}

}  // namespace
}  // namespace kerf::test
