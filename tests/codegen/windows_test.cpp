// Teams that hold many whole segments at once.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("a warp holds short segments, and blocks walk along those that do not fit") {
  check_ragged(only(every_normalisation(), {"softmax"}) + only(every_scan(), {"maps scan reverse"}) +
                   only(every_reduction(), {"maps", "argmin"}),
               {.form = Form::offsets, .longest = 200}, small_family("window"));
}

TEST_CASE("each of a few channels gets the values of its own segment") {
  check_ragged(only(every_normalisation(), {"softmax"}) + only(every_scan(), {"sum scan exclusive"}),
               {.form = Form::lengths, .channels = {3}, .descriptor_type = i64, .longest = 150},
               small_family("window"));
}

TEST_CASE("the warps of a block share a window of longer segments") {
  Graph graph;
  const Dim n = graph.dim("n");
  const Segments segments = Segments::from_lengths(graph.input("lengths", i32, {graph.dim("count")}));
  const Value x = graph.input("x", f32, {n});
  const Value below = x - amax(x, segments, {.keep = true});
  graph.output_list(
      "out", {cumsum(below, segments, {.reverse = true}), sum(below, segments), segments.positions(n)});
  const Programs programs(graph,
                          {.profiles = {{{"n", 0, 200 << 16, 1 << 24}, {"count", 0, 1 << 16, 1 << 20}}},
                           .schedule = {.family = "window"}});
  check_contains(programs.reference().explain(), "window: 256 threads");

  // Windows are full of elements, and then of segments. The longest that fits lies beside one that does not.
  Integers lengths{5, 1100, 0, 1, 2900, 4080, 4081, 15, 16, 17};
  lengths.insert(lengths.end(), 600, 0);
  lengths.insert(lengths.end(), 300, 2);
  programs.check(
      {{"x", whole_numbers(f32, {12'830}, 1, -9, 9)}, {"lengths", HostTensor(i32, {910}, lengths)}}, {},
      {.layouts = {}});
}

}  // namespace
}  // namespace kerf::test
