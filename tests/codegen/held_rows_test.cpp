// Rows that stay in registers in other ways than one team to a row: in clusters, across channels, from odd
// starts, and beside sums down their columns.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("a cluster reduces a row and normalises it") {
  const AxisOps ops = only(every_reduction(), {"maps", "argmin"}) + only(every_normalisation(), {"softmax"});
  check_dense(ops, {{0, 1200}, {3, 1200}}, 1, small_family("cluster"));
  check_dense(ops, {{5, 333}}, 1, small_family("cluster"));
}

TEST_CASE("the blocks of a cluster pass a scan's carries to each other") {
  const AxisOps ops =
      only(every_scan(), {"maps scan reverse init", "sum scan exclusive", "linear scan reverse"});
  check_dense(ops, {{0, 1200}, {3, 1200}}, 1, small_family("cluster"));
  check_dense(only(every_scan(), {"maps scan reverse"}), {{2, 256}, {2, 257}, {2, 1}, {2, 1023}}, 1,
              small_family("cluster"));
  Graph graph;
  graph.output("y", rms_norm(cumsum(graph.input("x", f32, {512, 65536}), 1), 1));
  check_contains(precompile(graph, {"sm_90"}).explain(), "\n  cluster: ");
}

TEST_CASE("only GPUs that have clusters get them") {
  Graph graph;
  graph.output("y", softmax(graph.input("x", f32, {256, 100'000}), 1));
  check_contains(precompile(graph, {"sm_90"}).explain(), "\n  cluster: ");
  check_contains(precompile(graph, {"sm_80"}).explain(), "\n  loop: ");
}

TEST_CASE("a team holds a middle axis") {
  const AxisOps ops = only(every_scan(), {"maps scan reverse init"}) +
                      only(every_normalisation(), {"softmax"}) + only(every_reduction(), {"argmin"});
  check_dense(ops, {{1, 21, 12}, {3, 21, 12}}, 1, small_family("row"));
  check_dense(ops, {{3, 100, 12}}, 1, small_family("row"));
  check_dense(ops, {{2, 33, 5}, {2, 33, 9}}, 1, small_family("row"));
}

TEST_CASE("rows of odd length move aligned vectors") {
  const AxisOps ops =
      only(every_normalisation(bf16), {"softmax", "layer_norm"}) + only(every_reduction(), {"maps"});
  check_dense(ops, {{1, 77}, {11, 77}}, 1, small_family("row"));
}

TEST_CASE("a norm's gradients by its input, weight and bias read their operands once") {
  Graph graph;
  const Shape shape{graph.dim("rows"), 64};
  const Value x = graph.input("x", f32, shape);
  const Value weight = graph.input("weight", f32, {64});
  const Value bias = graph.input("bias", f32, {64});
  graph.output_list(
      "out", vjp({layer_norm(x, 1) * weight + bias}, {graph.input("dy", f32, shape)}, {x, weight, bias}));
  const Programs programs(graph, small_family("row"));
  check_contains(programs.reference().explain(), "reads 512 * rows + 256 bytes");
  for (const std::int64_t rows : {0, 1, 33, 100}) {
    programs.check({{"x", uniform(f32, {rows, 64}, 1)},
                    {"weight", uniform(f32, {64}, 2)},
                    {"bias", uniform(f32, {64}, 3)},
                    {"dy", uniform(f32, {rows, 64}, 4)}},
                   {}, {.tolerance = {.epsilons = 64, .scale = 10}});
  }
}

TEST_CASE("an output beside a row's stages shares their loads") {
  Graph graph;
  const Value total = graph.input("x", f32, {1000, 250}) + graph.input("residual", f32, {1000, 250});
  graph.output_list("out", {rms_norm(total, 1), total});
  check_contains(compile(graph, Device::cpu()).explain(), "reads 2.0 MB, writes 2.0 MB");
}

}  // namespace
}  // namespace kerf::test
