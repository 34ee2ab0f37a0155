// Scans and reductions along dense axes that fit one block.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/errors.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("rows of a constant length are scanned") {
  for (int turn = 0; const std::int64_t length : {1, 7, 64, 1000}) {
    check_dense(some_scans(turn), {{0, length}, {1, length}, {37, length}}, 1, Options{});
    turn += 2;
  }
}

TEST_CASE("rows whose length a profile bounds are scanned and reduced") {
  const Options bounded{.profiles = {{{"n1", 0, 100, 300}}}};
  const std::vector<Sizes> shapes{{2, 0}, {3, 1}, {9, 31}, {5, 32}, {1, 33}, {20, 129}, {3, 300}};
  check_dense(some_scans(1), shapes, 1, bounded);
  check_dense(every_reduction(), shapes, 1, bounded);
  check_dense(every_normalisation() + every_shift(), shapes, 1, bounded);
}

TEST_CASE("rows of a constant length are reduced and normalised") {
  check_dense(only(every_reduction(), {"sum", "max kept", "logsumexp", "maps", "argmin", "mean"}) +
                  every_normalisation(),
              {{1, 1024}, {9, 1024}}, 1, Options{});
}

TEST_CASE("rows with much arithmetic get smaller teams, whose runs may have any length") {
  for (const auto& [length, team] : {std::pair(21, "4 threads to a row, each with 1 run of 6"),
                                     {320, "8 threads to a row, each with 5 runs of 8"}}) {
    Graph graph;
    const Value x = graph.input("x", f16, {graph.dim("rows"), length});
    graph.output("y", mean(gelu(layer_norm(cummax(x, 1), 1)), 1));
    const Programs programs(graph);
    check_contains(programs.reference().explain(), team);
    programs.check({{"x", whole_numbers(f16, {70, length}, 1, -300, 300)}}, {},
                   {.tolerance = {.epsilons = 2}});
  }
}

TEST_CASE("a short axis with channels is scanned and reduced") {
  check_dense(some_scans(3), {{1, 5, 8}, {30, 5, 8}}, 1, Options{});
  check_dense(some_scans(5), {{4, 1}, {4, 333}}, 0, Options{});
  check_dense(only(every_reduction(), {"sum", "prod kept", "maps", "argmax"}), {{2, 6, 3}, {50, 6, 3}}, 1,
              Options{});
}

TEST_CASE("rows of integers and booleans are scanned and reduced") {
  AxisOps ops;
  for (int turn = 0; const DType type : {boolean, u8, i8, i16, i32, i64}) {
    ops = ops + some_scans(turn++, true, type) + only(every_reduction(type), {"sum", "min", "argmax"});
  }
  check_dense(ops, {{1, 24}, {19, 24}}, 1, Options{});
}

TEST_CASE("rows of the other floats are scanned and reduced") {
  for (int turn = 0; const DType type : {f16, bf16, f64}) {
    check_dense(some_scans(turn++, true, type) +
                    only(every_reduction(type), {"sum", "max", "argmin", "mean"}) +
                    only(every_normalisation(type), {"softmax"}),
                {{1, 40}, {11, 40}}, 1, Options{});
  }
}

TEST_CASE("rows that end within a team's runs are stored in every narrow type") {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("rows"), 7, 128});
  const Value scaled = x - amax(x, {1, 2}, {.keep = true});
  for (const DType type : {boolean, i8, u8, f8e4m3, f8e5m2, f16, bf16})
    graph.output(std::string(to_string(type)), cast(type == u8 ? -scaled : scaled, type));
  const Programs programs(graph);
  check_contains(programs.reference().explain({.source = true}), "opaque(");
  programs.check({{"x", whole_numbers(f32, {3, 7, 128}, 1, -3, 3)}});
}

}  // namespace
}  // namespace kerf::test
