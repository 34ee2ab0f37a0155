// Teams that walk along whole rows and segments.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

AxisOps loop_reductions() { return only(every_reduction(), {"sum", "max kept", "maps", "argmin"}); }

TEST_CASE("teams of every size scan and reduce rows of any length and alignment") {
  const std::vector<Sizes> shapes{{0, 5}, {4, 0}, {70, 1}, {9, 255}, {5, 257}, {3, 8195}};
  check_dense(only(every_scan(), {"maps scan reverse init", "sum scan exclusive", "linear scan"}), shapes, 1,
              small_family("loop"));
  check_dense(loop_reductions() + every_normalisation(), shapes, 1, small_family("loop"));
}

TEST_CASE("strips of channels are scanned and reduced along the whole axis") {
  const AxisOps ops = only(every_scan(), {"linear scan reverse", "maps scan exclusive"}) + loop_reductions();
  check_dense(ops, {{2, 0, 24}, {3, 1, 24}, {2, 301, 24}}, 1, small_family("loop"));
  check_dense(ops, {{1, 70, 3}, {5, 300, 3}}, 1, small_family("loop"));
  check_dense(every_normalisation(), {{2, 40, 7}, {1, 90, 37}}, 1, small_family("loop"));
}

TEST_CASE("teams own short segments, blocks own long ones, and tiles stand in for a giant") {
  check_ragged(some_scans(3) + loop_reductions(), {.form = Form::offsets}, small_family("loop"));
  check_ragged(every_normalisation(), {.form = Form::lengths, .descriptor_type = i64}, small_family("loop"));
  check_ragged(only(every_scan(), {"linear scan reverse"}) + only(every_normalisation(), {"softmax"}),
               {.form = Form::offsets, .channels = {12}, .longest = 300}, small_family("loop"));
}

TEST_CASE("a scan and the reverse scan of its results share a kernel") {
  Graph graph;
  const Shape shape{graph.dim("rows"), graph.dim("n"), 8};
  const Value x = graph.input("x", f32, shape);
  const Value gate = graph.input("gate", f32, shape);
  graph.output_list("out", vjp({linear_scan(gate, x, 1)}, {graph.input("dh", f32, shape)}, {x, gate}));
  const Programs programs(graph, small_family("loop"));
  for (const Sizes& sizes : {Sizes{2, 1, 8}, Sizes{3, 150, 8}}) {
    const Inputs inputs{{"x", whole_numbers(f32, sizes, 1, -3, 3)},
                        {"gate", whole_numbers(f32, sizes, 2, -1, 1)},
                        {"dh", whole_numbers(f32, sizes, 3, -3, 3)}};
    programs.check(inputs);
    programs.check_launches(inputs, 1);
  }
}

std::string plan_for(const Graph& graph, const Profile& profile) {
  return compile(graph, Device::cpu(), {.profiles = {profile}}).explain();
}

TEST_CASE("many long rows get teams, and a few get tiles") {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f32, {graph.dim("rows"), 1 << 20}), 1));
  const std::string many = plan_for(graph, {{"rows", 1, 512, 512}});
  check_contains(many, "\n  loop: ");
  check_contains(many, "if rows are many or short: those below\nelse: 2 other kernels");
  check_contains(plan_for(graph, {{"rows", 1, 2, 512}}), "\n  tile: ");
}

TEST_CASE("a softmax within segments reads and writes its values once") {
  Graph graph;
  const Segments segments = Segments::from_offsets(graph.input("offsets", i32, {graph.dim("count") + 1}));
  graph.output("y", softmax(graph.input("x", f32, {graph.dim("n")}), segments));
  check_contains(plan_for(graph, {{"count", 1, 1'000'000, 1'000'000}, {"n", 1, 24'000'000, 24'000'000}}),
                 "writes 96.0 MB");
}

}  // namespace
}  // namespace kerf::test
