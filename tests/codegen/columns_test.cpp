// Scans down columns of which one thread holds a long run.
#include <doctest/doctest.h>

#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("a thread's long run of a column takes the total before it") {
  for (const std::int64_t longest : {40, 64, 128}) {
    CAPTURE(longest);
    Graph graph;
    const Value x = graph.input("x", f32, {graph.dim("n"), 15});
    graph.output("y", cumsum(x, 0, {.exclusive = true}));
    Graph reversed;
    const Value b = reversed.input("x", f32, {reversed.dim("n"), 15});
    reversed.output("y", linear_scan(sign(b), b, 0, {.reverse = true}));
    for (const Graph* scan : {&graph, &reversed}) {
      const Programs programs(*scan, {.profiles = {{{"n", 0, longest, longest}}}});
      for (const std::int64_t n : {longest, longest - 3})
        programs.check({{"x", whole_numbers(f32, {n, 15}, 1, -9, 9)}}, {}, {.layouts = {}});
    }
  }
}

}  // namespace
}  // namespace kerf::test
