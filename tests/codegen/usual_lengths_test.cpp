// The second set of kernels that a large job gets for row lengths like its typical one.
#include <doctest/doctest.h>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

Graph on_rows() {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("rows"), graph.dim("n")});
  graph.output("sums", cumsum(x - amax(x, 1, {.keep = true}), 1) + graph.constant(std::vector{3.0F}, {1}));
  graph.output("best", topk(x, 3, 1).indices);
  return graph;
}

Options lengths(std::int64_t rows, std::int64_t opt, std::int64_t max) {
  return {.profiles = {{{"rows", 0, rows, rows}, {"n", 3, opt, max}}}};
}

TEST_CASE("each row length launches one set of kernels") {
  const Programs programs(on_rows(), lengths(8192, 128, 300));
  check_contains(programs.with_kernels()[0].explain(), "if n is at most 128 and n is a multiple of 4");
  for (const std::int64_t n : {3, 4, 127, 128, 129, 132, 300}) {
    const Inputs inputs{{"x", whole_numbers(f32, {5, n}, n, -50, 50)}};
    programs.check(inputs);
    programs.check_launches(inputs, 1);
  }
}

TEST_CASE("with no profile, tiny and odd rows get kernels for short rows, also after a transposition") {
  Graph graph;
  const Value x = transpose(graph.input("x", f32, {graph.dim("n"), 300000}), 0, 1);
  graph.output("y", cumsum(x - amax(x, 1, {.keep = true}), 1));
  const Program planned = compile(graph, Device::cpu());
  check_contains(planned.explain(), "if n is at most 8:");
  check_contains(planned.explain(), "else if n is at most 256");

  Graph plain;
  const Value rows = plain.input("x", f32, {plain.dim("rows"), plain.dim("n")});
  plain.output("y", cumsum(rows - amax(rows, 1, {.keep = true}), 1));
  const Programs programs(plain);
  for (const std::int64_t n : {1, 3, 8, 9}) programs.check({{"x", whole_numbers(f32, {70, n}, n, -50, 50)}});
}

TEST_CASE("with no profile, segments get kernels for short and for long ones") {
  Graph graph;
  const Segments segments = Segments::from_offsets(graph.input("offsets", i32, {graph.dim("count") + 1}));
  const Value x = graph.input("x", f32, {graph.dim("n")});
  graph.output("y", x - amax(x, segments, {.keep = true}));
  const Programs programs(graph);
  check_contains(programs.reference().explain(), "segments are long");
  for (const Integers& offsets : {Integers{0, 700, 701, 1500}, Integers{0, 9, 9, 40, 41}})
    programs.check({{"x", whole_numbers(f32, {offsets.back()}, 1, -50, 50)},
                    {"offsets", HostTensor(i32, {std::ssize(offsets)}, offsets)}});
}

TEST_CASE("with no profile, very many columns get a thread each at any length") {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", i8, {graph.dim("n"), graph.dim("columns")}), 0));
  const Programs programs(graph);
  check_contains(programs.reference().explain(), "or columns are many");
  for (const auto& [n, columns] : {std::pair{3, 1 << 18}, {64, 20}, {65, 20}})
    programs.check({{"x", whole_numbers(i8, {n, columns}, 1, -1, 1)}});
}

TEST_CASE("rows that typically fit one block stay there, however long others may be") {
  const Programs programs(on_rows(), lengths(8192, 128, 20000));
  for (const std::int64_t n : {128, 17000}) programs.check({{"x", whole_numbers(f32, {2, n}, n, -50, 50)}});
  programs.check_launches({{"x", HostTensor(f32, {2, 128})}}, 1);
}

TEST_CASE("each set of kernels has its workspace, within the profile's bound") {
  Graph graph;
  graph.output("best", topk(graph.input("x", f32, {graph.dim("rows"), graph.dim("n")}), 3, 1).indices);
  const Programs programs(graph, lengths(64, 20000, 90000));
  const Program program = programs.with_kernels()[0];
  for (const std::int64_t n : {20000, 20001, 90000}) {
    programs.check({{"x", uniform(f32, {1, n}, n)}});
    const std::size_t needed = program.workspace_bytes({{"x", View(nullptr, f32, {64, n})}});
    CHECK(needed > 0);
    CHECK(needed <= program.max_workspace_bytes());
  }
}

TEST_CASE("a small job has one set of kernels") {
  check_contains(compile(on_rows(), kernel_devices()[0], lengths(8, 128, 300)).explain(), "\n1 kernel,");
}

}  // namespace
}  // namespace kerf::test
