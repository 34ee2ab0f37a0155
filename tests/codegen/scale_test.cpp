// Graphs that are large themselves. Source sizes stand for compile times, which depend on the machine.
#include <doctest/doctest.h>

#include "codegen/planner.hpp"
#include "dsl/ops/build.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

codegen::Plan plan_of(const Graph& graph) { return codegen::make_plan(*dsl::ValueAccess::graph(graph), {}); }

TEST_CASE("a chain of a hundred thousand ops is planned without recursion, as many small kernels") {
  Graph graph;
  Value x = graph.input("x", i32, {4});
  for (int i = 0; i < 50000; ++i) x = flip(x, 0) + 1;
  graph.output("y", x);
  const codegen::Plan plan = plan_of(graph);
  CHECK(plan.kernels.size() < 1000);
  for (const codegen::Kernel& kernel : plan.kernels) CHECK(kernel.general.source.size() < 40000);
  check_results(run_reference(graph, {{"x", counting(i32, {4})}}),
                {{"y", vector_of(i32, {50000, 50001, 50002, 50003})}});
}

TEST_CASE("a regroup of 1,280 features is one small kernel") {
  Examples e;
  Values features;
  for (int table = 0; table < 16; ++table) {
    Shape widths;
    for (int i = 0; i < 80; ++i) widths.emplace_back(4 << (table + i) % 5);
    for (const Value& feature : split_with_sizes(e.given(uniform(f32, {3, 1984}, table)), widths, 1))
      features.push_back(feature);
  }
  std::vector<Values> groups(4);
  for (std::size_t i = 0; i < features.size(); ++i)
    groups[i % 4].push_back(features[i * 77 % features.size()]);
  for (int i = 0; const Values& group : groups) e.graph.output("group" + std::to_string(i++), cat(group, 1));
  e.check();
  const codegen::Plan plan = plan_of(e.graph);
  REQUIRE(plan.kernels.size() == 1);
  CHECK(plan.kernels[0].general.source.size() < 160000);
}

}  // namespace
}  // namespace kerf::test
