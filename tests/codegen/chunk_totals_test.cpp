// Totals that are taken in two steps.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

using Build = std::function<Values(const Value&)>;

Graph graph_of(DType type, std::int64_t rows, std::int64_t channels, const Build& build) {
  Graph graph;
  graph.output_list("out", build(graph.input("x", type, {rows, graph.dim("n"), channels})));
  return graph;
}

Options chunking() {
  Options options = small_tiles();
  options.profiles = {{{"n", 0, 1 << 14, 1 << 20}}};
  return options;
}

TEST_CASE("columns of an odd width are totalled several abreast, whatever is left over") {
  const Graph graph = graph_of(
      f16, 1, 7, [](const Value& x) { return Values{sum(cast(x, f32), 1), amin(x, 1), argmax(x, 1)}; });
  const Programs programs(graph, chunking());
  check_contains(programs.reference().explain({.source = true}), "load<8, 8");
  for (const std::int64_t n : {0, 255, 256, 1300})
    programs.check({{"x", whole_numbers(f16, {1, n, 7}, 1, -200, 200)}});
}

TEST_CASE("norms take their totals in chunks") {
  check_dense(every_normalisation(), {{0, 5}, {300, 5}, {4200, 5}}, 0, small_tiles());
}

TEST_CASE("a softmax in chunks agrees on infinities and NaN") {
  for (const std::int64_t channels : {1, 8}) {
    const Graph graph =
        graph_of(f32, 6, channels, [](const Value& x) { return Values{softmax(x, 1), logsumexp(x, 1)}; });
    const Programs programs(graph, chunking());
    for (const std::int64_t n : {0, 20, 700}) {
      Reals x = whole_numbers(f32, {6, n, channels}, 1, -3, 3).reals();
      const auto fill = [&](std::int64_t row, std::int64_t first, std::int64_t end, double value) {
        std::fill(x.begin() + (row * n + std::min(first, n)) * channels,
                  x.begin() + (row * n + std::min(end, n)) * channels, value);
      };
      fill(1, 0, 600, -inf);
      fill(2, 0, 700, -inf);
      fill(3, 300, 301, inf);
      fill(4, 10, 11, not_a_number);
      fill(5, 256, 512, 1000);
      programs.check({{"x", HostTensor(f32, {6, n, channels}, x)}}, {}, {.tolerance = {.epsilons = 8}});
    }
  }
}

TEST_CASE("a logsumexp of a few long rows reads them once") {
  Graph graph;
  graph.output("y", logsumexp(graph.input("x", f32, {2, 12'500'000}), 1));
  check_contains(precompile(graph, {"sm_90"}).explain(), "total: moves 100.");
}

}  // namespace
}  // namespace kerf::test
