// What ragged ops share a kernel, and what they keep out of memory.
#include <doctest/doctest.h>

#include "harness/errors.hpp"
#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t many_rows = 1 << 20;

/// Whether the graph needs no buffer with an entry for each row. Nothing is compiled for this.
bool keeps_rows_on_chip(const Graph& graph) {
  return compile(graph, Device::cpu()).max_workspace_bytes() < many_rows;
}

kerf::Ragged ragged_input(Graph& graph, const std::string& name, DType type) {
  return {graph.input(name, type, {many_rows}),
          Segments::from_offsets(graph.input(name + "_offsets", i32, {101}))};
}

TEST_CASE("a cat, a scan and a split move the values once") {
  Graph graph;
  const kerf::Ragged a = ragged_input(graph, "a", bf16);
  const kerf::Ragged b = ragged_input(graph, "b", bf16);
  const kerf::Ragged both = cat({a, b});
  const kerf::Ragged sums{cumsum(both.values, both.segments), both.segments};
  const auto parts = split(sums, {a.segments, b.segments}, {many_rows, many_rows});
  graph.output_list("parts", {parts[0].values, parts[1].values});
  CHECK(keeps_rows_on_chip(graph));
}

TEST_CASE("compactions are stored by the scan that counts their rows") {
  Graph graph;
  const kerf::Ragged x = ragged_input(graph, "x", f32);
  const Value keep = x.values > 0;
  graph.output("kept", compact(x, keep, -1).values);
  graph.output("places", nonzero(keep, many_rows / 2).values);
  CHECK(keeps_rows_on_chip(graph));
}

TEST_CASE("a large compaction counts by votes, and stores elements of any size") {
  Graph graph;
  const Dim n = graph.dim("n");
  const Value x = graph.input("x", f32, {n});
  for (const DType type : {i8, f16, f32, i64})
    graph.output(std::string(to_string(type)), compact(cast(x, type), x > 0, n * 3 / 4).values);
  // The first counts in 64 bits. The second gets a kernel for fewer elements, which counts in 32.
  for (const std::int64_t usual : {std::int64_t{1} << 31, std::int64_t{1} << 24}) {
    const Programs programs(graph, {.profiles = {{{"n", 0, usual, std::int64_t{1} << 32}}}});
    const std::string plan = programs.reference().explain({.source = true});
    check_contains(plan, "count_team");
    CHECK((plan.find("if n is at most 1073741824") != std::string::npos) == (usual == 1 << 24));
    programs.check({{"x", whole_numbers(f32, {9001}, 1, -99, 99)}});
  }
}

TEST_CASE("a take stores no segment ids") {
  Graph graph;
  graph.output("y", take(ragged_input(graph, "x", f32), graph.input("index", i32, {100}), many_rows).values);
  CHECK(keeps_rows_on_chip(graph));
}

TEST_CASE("short rows are searched in the kernel that scans them") {
  Graph graph;
  const Value cdf = cumsum(graph.input("weights", f32, {many_rows, 100}), 1);
  graph.output("bins", searchsorted(cdf, graph.input("u", f32, {many_rows, 30})));
  CHECK(keeps_rows_on_chip(graph));
}

}  // namespace
}  // namespace kerf::test
