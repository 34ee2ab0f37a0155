// Scans within segments of every form.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("segments of each form are scanned across tiles") {
  check_ragged(some_scans(0), {.form = Form::offsets}, small_tiles());
  check_ragged(some_scans(5), {.form = Form::packed_info, .descriptor_type = i64}, small_tiles());
  check_ragged(some_scans(2, false), {.form = Form::indices}, small_tiles());
  // The other forms differ from those only in how a tile finds its heads.
  const AxisOps ops = only(every_scan(), {"maps scan exclusive init", "maps scan reverse", "sum scan"});
  for (const Form form : {Form::lengths, Form::sorted_ids, Form::flags}) {
    check_ragged(ops, {.form = form, .descriptor_type = i64}, small_tiles());
  }
}

TEST_CASE("segments with channels are scanned across tiles") {
  const AxisOps forward = only(every_scan(), {"maps scan", "max scan exclusive"});
  const AxisOps backward = only(every_scan(), {"linear scan reverse init", "sum scan exclusive reverse"});
  check_ragged(backward, {.form = Form::offsets, .channels = {3}, .longest = 700}, small_tiles());
  check_ragged(forward, {.form = Form::packed_info, .channels = {8}, .longest = 700}, small_tiles());
  check_ragged(backward, {.form = Form::sorted_ids, .channels = {13}, .longest = 300}, small_tiles());
  check_ragged(forward, {.form = Form::flags, .channels = {2, 6}, .longest = 300}, small_tiles());
}

TEST_CASE("segments are scanned in tiles of the planner's own size") {
  check_ragged(only(every_scan(), {"maps scan init"}), {.form = Form::packed_info, .longest = 20000},
               Options{});
  check_ragged(only(every_scan(), {"sum scan exclusive reverse"}),
               {.form = Form::indices, .descriptor_type = i64, .longest = 20000}, Options{});
  check_ragged(only(every_scan(f16), {"linear scan init"}),
               {.form = Form::offsets, .channels = {32}, .longest = 600}, Options{});
}

TEST_CASE("16-bit segments are scanned in long runs, unless they span many tiles") {
  check_ragged(only(every_scan(f16), {"max scan exclusive init"}), {.form = Form::offsets, .longest = 20000},
               Options{});
  check_ragged(only(every_scan(bf16), {"min scan reverse"}), {.form = Form::packed_info, .longest = 20000},
               Options{});

  const auto plan_for = [](std::int64_t count) {
    Graph graph;
    const Segments segments = Segments::from_offsets(graph.input("offsets", i64, {count + 1}));
    graph.output("y", cumsum(graph.input("x", f16, {1 << 26}), segments));
    return precompile(graph, {"sm_90"}).explain();
  };
  check_contains(plan_for(1 << 16), "runs of 16 elements");
  check_contains(plan_for(4), "runs of 8 elements");
}

TEST_CASE("ids with a count become offsets only for few segments, or for a reduction") {
  const Profile few{{"count", 0, 100, 1000}};
  const AxisOps ops = only(every_scan(), {"maps scan exclusive init", "max scan exclusive reverse"});
  Options options = small_tiles();
  check_ragged(ops, {.form = Form::sorted_ids}, options);
  options.profiles = {few};
  check_ragged(ops, {.form = Form::sorted_ids}, options);

  const auto searches_ids = [](const Profile& profile, bool reduces) {
    Graph graph;
    const Value x = graph.input("x", f32, {graph.dim("n")});
    const Segments segments = declare_segments(graph, Form::sorted_ids, x.size(0));
    graph.output("y", cumsum(x, segments));
    if (reduces) graph.output("totals", sum(x, segments));
    const std::string plan = compile(graph, Device::cpu(), {.profiles = {profile}}).explain({.source = true});
    return plan.find("work_search") != std::string::npos;
  };
  CHECK_FALSE(searches_ids({}, false));
  CHECK(searches_ids({}, true));
  CHECK(searches_ids(few, false));
  CHECK(searches_ids({{"n", 1 << 24, 1 << 24, 1 << 26}, {"count", 0, 1 << 16, 1 << 16}}, false));
}

TEST_CASE("the scans on which ptxas 13.0 is short of predicates are still optimised") {
  for (const Scan& mode : {Scan{}, Scan{.reverse = true}, Scan{.exclusive = true}}) {
    Graph graph;
    const Value x = graph.input("x", f32, {graph.dim("n")});
    const Segments segments = Segments::from_offsets(graph.input("offsets", i64, {graph.dim("count") + 1}));
    graph.output("y", cumsum(x, segments, mode));
    const Profile many_short{{"n", 0, 1 << 26, 1 << 27}, {"count", 0, 1 << 21, 1 << 22}};
    const std::string plan = precompile(graph, {"sm_90"}, {.profiles = {many_short}}).explain();
    CHECK(plan.find("no optimisation") == std::string::npos);
  }
}

TEST_CASE("tiles leap over long runs of empty segments") {
  Integers lengths;
  for (const auto& [empty, length] : {std::pair(700, 3), {191, 1}, {384, 40}, {5000, 600}, {3000, 0}}) {
    lengths.insert(lengths.end(), empty, 0);
    lengths.push_back(length);
  }
  const Ragged ragged = tight(Form::offsets, lengths);
  Graph graph;
  const Segments segments = declare_segments(graph, Form::offsets, ragged.size);
  const Value x = graph.input("x", f32, {ragged.size});
  graph.output_list("out", {cumsum(x, segments), sum(x, segments), segments.ids(ragged.size)});
  Inputs inputs = describe(ragged, Form::offsets);
  inputs.emplace_back("x", whole_numbers(f32, {ragged.size}, 1, -3, 3));
  Programs(graph, small_family("tile")).check(inputs);
}

TEST_CASE("elements shift within their segments") {
  for (const Form form : {Form::offsets, Form::packed_info, Form::sorted_ids, Form::indices})
    check_ragged(every_shift(), {.form = form}, small_tiles());
}

}  // namespace
}  // namespace kerf::test
