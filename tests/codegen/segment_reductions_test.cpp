// Reductions and normalisations within segments of every form.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("segments of each counted form are reduced across tiles") {
  const AxisOps ops = only(every_reduction(), {"sum", "prod", "max", "min", "logsumexp", "maps", "tagged",
                                               "mean", "argmax", "argmin"});
  for (const Form form : {Form::offsets, Form::packed_info}) check_ragged(ops, {.form = form}, small_tiles());
  // These two become offsets.
  for (const Form form : {Form::lengths, Form::sorted_ids})
    check_ragged(only(ops, {"maps", "mean"}), {.form = form}, small_tiles());
}

TEST_CASE("a gap that ends with a tile adds nothing to the segment after it") {
  Graph graph;
  const Value x = graph.input("x", f32, {2048});
  graph.output("totals", sum(x, Segments::from_packed_info(graph.input("rows", i32, {2, 2}))));
  const Inputs inputs{{"x", filled(f32, {2048}, 1)}, {"rows", HostTensor(i32, {2, 2}, {0, 10, 1024, 7})}};
  Programs(graph, small_tiles()).check(inputs, {{"totals", vector_of(f32, {10, 7})}});
}

TEST_CASE("totals that commute are made by tiles that run in reverse") {
  const AxisOps ops = only(every_scan(), {"sum scan reverse"}) + only(every_reduction(), {"sum", "argmax"});
  for (const Form form : {Form::offsets, Form::packed_info}) check_ragged(ops, {.form = form}, small_tiles());
  check_ragged(ops, {.form = Form::offsets, .channels = {6}, .longest = 300}, small_tiles());
  check_dense(ops, {{0}, {1}, {256}, {9001}}, 0, small_tiles());
  check_dense(ops, {{90, 7}, {3, 256}, {3, 1001}}, 1, small_tiles());
}

TEST_CASE("a segment's elements read its total back") {
  const AxisOps ops = only(every_reduction(), {"maps kept", "mean kept"});
  for (const Form form : {Form::lengths, Form::packed_info, Form::flags})
    check_ragged(ops, {.form = form, .descriptor_type = i64}, small_tiles());
}

TEST_CASE("segments with channels are reduced across tiles") {
  const AxisOps ops = only(every_reduction(), {"maps", "argmin"});
  check_ragged(ops, {.form = Form::packed_info, .channels = {3}, .longest = 700}, small_tiles());
  check_ragged(ops, {.form = Form::sorted_ids, .channels = {8}, .longest = 700}, small_tiles());
  check_ragged(only(every_reduction(), {"sum", "max kept"}),
               {.form = Form::offsets, .channels = {13}, .longest = 300}, small_tiles());
}

TEST_CASE("segments are reduced in tiles of the planner's own size") {
  check_ragged(only(every_reduction(), {"sum", "maps"}), {.form = Form::offsets, .longest = 20000},
               Options{});
  check_ragged(only(every_reduction(f16), {"sum"}),
               {.form = Form::offsets, .channels = {128}, .longest = 300}, Options{});
}

TEST_CASE("a tile that sums many 16-bit streams gets more threads") {
  Graph graph;
  const Dim n = graph.dim("n");
  const Segments rays = Segments::from_offsets(graph.input("offsets", i32, {7}));
  const Value depth = graph.input("depth", f16, {n});
  const Value weight = cummax(graph.input("x", f16, {n}) * graph.input("y", f16, {n}) * depth, rays);
  graph.output_list("totals", {sum(unsqueeze(weight, 1) * graph.input("rgb", f16, {n, 3}), rays),
                               sum(weight, rays), sum(weight * depth, rays)});
  const Programs programs(graph,
                          {.profiles = {{{"n", 0, 1 << 24, 1 << 24}}}, .schedule = {.family = "tile"}});
  check_contains(programs.with_kernels()[0].explain(), "tiles of 2048, a thread with 1 run of 8");
  programs.check({{"offsets", vector_of(i32, {0, 5, 5, 2048, 2049, 6500, 7001})},
                  {"x", whole_numbers(f16, {7001}, 1, -1, 1)},
                  {"y", whole_numbers(f16, {7001}, 2, -1, 1)},
                  {"depth", whole_numbers(f16, {7001}, 3, -1, 1)},
                  {"rgb", whole_numbers(f16, {7001, 3}, 4, -1, 1)}});
}

TEST_CASE("packed_info leaves gaps in some tiles of the planner's own size, and none in others") {
  Graph graph;
  const Value x = graph.input("x", f32, {40000});
  const Segments rows = Segments::from_packed_info(graph.input("rows", i32, {4, 2}));
  graph.output("running", cumsum(x, rows, {.reverse = true}));
  graph.output("totals", sum(x, rows));
  // The gaps are the first and last element of a tile, and one in its middle.
  const Inputs inputs{{"x", filled(f32, {40000}, 1)},
                      {"rows", HostTensor(i32, {4, 2}, {1, 8190, 8192, 9000, 17192, 7808, 25001, 14999})}};
  Programs(graph).check(inputs, {{"totals", vector_of(f32, {8190, 9000, 7808, 14999})}});
}

TEST_CASE("segments are normalised") {
  check_ragged(every_normalisation(), {.form = Form::packed_info}, small_tiles());
  check_ragged(only(every_normalisation(), {"softmax"}), {.form = Form::indices, .channels = {3}},
               small_tiles());
}

}  // namespace
}  // namespace kerf::test
