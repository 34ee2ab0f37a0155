// Collectives whose operands or results are reshaped or permuted, and which still take one pass.
#include <doctest/doctest.h>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr Reduce kept_axis{.keep = true};

void check_one_launch(const Examples& e, const Options& options, Where where = Where::here()) {
  const Programs programs(e.graph, options);
  programs.check(e.inputs, {}, {.tolerance = {.epsilons = 64, .scale = 1}}, where);
  programs.check_launches(e.inputs, 1, where);
}

TEST_CASE("groups within a normalised row are reduced in its kernel") {
  for (const auto& [length, group] : {std::pair{6, 2}, {96, 32}, {1280, 256}, {7168, 128}}) {
    for (const char* family : {"row", "cluster"}) {
      CAPTURE(length);
      Examples e;
      const Value residual = e.given(uniform(f32, {3, length}, 1));
      const Value total = residual + e.given(uniform(f32, {3, length}, 2));
      const Value groups = reshape(rms_norm(total, 1), {3, length / group, group});
      const Value scales = amax(abs(groups), 2, kept_axis);
      e.graph.update(residual, total);
      e.graph.output_list("out", {scales, groups / scales, sum(groups, 2)});
      check_one_launch(e, {.schedule = {.family = family}});
    }
  }
}

TEST_CASE("a norm over groups of channels stores its image from the same kernel") {
  Examples e;
  const Value x = e.given(uniform(f32, {2, 12, 4, 8}, 1));
  const Value normed = reshape(layer_norm(reshape(x, {2, 4, 96}), 2), x.shape());
  e.graph.output("y", normed * e.given(uniform(f32, {12, 1, 1}, 2)));
  check_one_launch(e, {});
}

TEST_CASE("the states of a scan are summed over their last axis without going to memory") {
  for (const std::int64_t states : {2, 16, 32}) {
    Graph graph;
    const Dim n = graph.dim("n");
    const Value x = graph.input("x", f32, {n, 5, states});
    const Value h = cumsum(x, declare_segments(graph, Form::offsets, n));
    // In a gap the scan gives 0, and the sum does not.
    graph.output("y", sum(h * x + 1, 2));
    const Programs programs(graph, small_family("loop"));
    check_contains(programs.reference().explain(), "writes 20 * n bytes");
    for (const Ragged& ragged : assorted_segments(Form::offsets, 70)) {
      Inputs inputs = describe(ragged, Form::offsets);
      inputs.emplace_back("x", whole_numbers(f32, {ragged.size, 5, states}, 1, -3, 3));
      programs.check(inputs);
    }
  }
}

TEST_CASE("the total of one segment is not taken for each element's own") {
  Examples e;
  const Value x = e.given(f32, {1, 2, 3, 4});
  const Segments segments = Segments::from_offsets(e.given(i32, {0, 1, 4}));
  e.expect_values(cumsum(x, segments) * select(sum(x, segments), 0, 0), {1, 2, 5, 9});
  e.expect_values(cumsum(x * select(amax(x, segments), 0, 0), segments), {1, 2, 5, 9});
  e.check({}, small_family("loop"));
}

TEST_CASE("collectives follow memory through a permute and back") {
  Examples e;
  const Value x = permute(e.given(uniform(f32, {3, 10, 4, 6}, 1)), {0, 2, 3, 1});
  e.graph.output_list("out", {permute(cumsum(layer_norm(x, 3), 3), {0, 3, 1, 2}), argmax(x, 3)});
  const Options small{.schedule = {.small_tiles = true}};
  check_contains(compile(e.graph, Device::cpu(), small).explain(), "a thread holds");
  check_one_launch(e, small);
}

TEST_CASE("lanes lie across short rows that memory runs across, and long or odd ones are transposed first") {
  for (const std::int64_t length : {24, 45, 201, 1100}) {
    Examples e;
    const Value x = transpose(e.given(uniform(f32, {2, length, 21}, 1)), 1, 2);
    e.graph.output_list("out", {softmax(x, 2), cumsum(x, 2, {.reverse = true})});
    const Programs programs(e.graph, {.schedule = {.small_tiles = true}});
    programs.check(e.inputs, {}, {.tolerance = {.epsilons = 64, .scale = 10}});
    programs.check_launches(e.inputs, length > 200 ? 2 : 1);
  }
}

}  // namespace
}  // namespace kerf::test
