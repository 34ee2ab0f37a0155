// Segments that are too long for one block, and so are walked in pieces.
#include <doctest/doctest.h>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

using Ops = std::function<Values(const Value& x, const Value& gate, const Segments&)>;

/// One giant among empty segments, two that adjoin at an odd place, and one that is only just a giant.
std::vector<Integers> skewed_lengths(std::int64_t scale) {
  Integers alone(300, 0);
  alone[171] = 16 * scale + 1;
  return {alone, {3, 7 * scale + 2, 6 * scale, 0, 5}, {scale / 2, 2 * scale + 3, scale, scale, 1}};
}

/// Small whole numbers, and gates of 1 and -1, make any order of combination exact.
void check_giants(const Ops& ops, const Sizes& channels, const Options& options, std::int64_t scale) {
  Graph graph;
  Shape shape = as_shape(channels);
  shape.insert(shape.begin(), graph.dim("n"));
  const Value x = graph.input("x", f32, shape);
  const Value gate = graph.input("gate", f32, shape) * 2 - 1;
  graph.output_list("out", ops(x, gate, declare_segments(graph, Form::offsets, shape[0])));
  const Programs programs(graph, options);
  check_contains(programs.reference().explain(), "\n  giants: ");
  for (const Integers& lengths : skewed_lengths(scale)) {
    const Ragged ragged = loose(Form::offsets, lengths);
    INFO(ragged.count(), " segments of ", ragged.size, " elements");
    Sizes sizes = channels;
    sizes.insert(sizes.begin(), ragged.size);
    Inputs inputs = describe(ragged, Form::offsets);
    inputs.insert(inputs.end(),
                  {{"x", whole_numbers(f32, sizes, 1, -3, 3)}, {"gate", whole_numbers(f32, sizes, 2, 0, 1)}});
    programs.check(inputs, {}, {.layouts = {}});
  }
}

Values scans_of_scans(const Value& x, const Value& gate, const Segments& segments) {
  const Value forward = linear_scan(gate, x, segments);
  const Value highest = cummax(forward, segments);
  return {cumsum(minimum(highest - forward, 9), segments, {.reverse = true}), sum(x, segments)};
}

Values scans_of_totals(const Value& x, const Value& gate, const Segments& segments) {
  const Value centred = x - amin(x * gate, segments, {.keep = true});
  const Value states = linear_scan(gate, centred, segments, {.reverse = true});
  return {states, linear_scan(gate, minimum(abs(states), 3), segments),
          argmax(cumsum(x, segments), segments)};
}

TEST_CASE("the pieces of a giant hand on their scans and totals, in either direction") {
  for (const Ops& ops : {Ops(scans_of_scans), Ops(scans_of_totals)}) {
    check_giants(ops, {}, small_family("window"), 200);
    check_giants(ops, {40}, small_family("loop"), 200);
  }
}

TEST_CASE("a giant has more pieces than a team has threads") {
  const Options options{.profiles = {{{"n", 0, 1 << 20, 1 << 20}, {"count", 0, 300, 300}}},
                        .schedule = {.family = "loop"}};
  const auto states = [](const Value& x, const Value& gate, const Segments& segments) {
    return Values{linear_scan(gate, x, segments, {.reverse = true}), sum(x, segments)};
  };
  check_giants(states, {64}, options, 1200);
  check_giants(scans_of_scans, {}, options, 9000);
}

TEST_CASE("each piece of a giant softmax has its own maximum") {
  constexpr std::int64_t length = 3000;
  Reals all;
  for (std::int64_t i = 0; i < length; ++i) all.push_back(i < 1000 ? -inf : static_cast<double>(i) / 100);
  Graph graph;
  const Value x = graph.input("x", f32, {length});
  const Segments segments = Segments::from_offsets(graph.input("offsets", i32, {3}));
  graph.output_list("out", {softmax(x, segments), logsumexp(x, segments)});
  const Programs programs(graph, small_family("loop"));
  for (const std::int64_t cut : {0, 900, 1701}) {
    programs.check(
        {{"x", HostTensor(f32, {length}, all)}, {"offsets", HostTensor(i32, {3}, Integers{0, cut, length})}},
        {}, {.tolerance = {.epsilons = 16}});
  }
}

TEST_CASE("a giant updates its elements and its total once") {
  for (const char* family : {"loop", "window"}) {
    Graph graph;
    const Segments segments = Segments::from_offsets(graph.input("offsets", i32, {7}));
    const Value x = graph.input("x", f32, {3000});
    const Value counts = graph.input("counts", f32, {3000});
    const Value totals = graph.input("totals", f32, {6});
    graph.update(counts, counts + cumsum(x, segments) + amax(x, segments, {.keep = true}));
    graph.update(totals, totals + sum(x, segments));
    const Programs programs(graph, small_family(family));
    check_contains(programs.reference().explain(), "\n  giants: ");
    programs.check({{"offsets", HostTensor(i32, {7}, {2, 9, 9, 2801, 2801, 2990, 2991})},
                    {"x", filled(f32, {3000}, 1)},
                    {"counts", counting(f32, {3000})},
                    {"totals", vector_of(f32, {10, 20, 30, 40, 50, 60})}},
                   {{"totals", vector_of(f32, {17, 20, 2822, 40, 239, 61})}});
  }
}

std::string softmax_plan(std::int64_t rows, std::int64_t channels) {
  Graph graph;
  const Value x = graph.input("x", bf16, {rows, channels});
  graph.output("y", softmax(x, Segments::from_offsets(graph.input("offsets", i32, {33}))));
  return compile(graph, Device::cpu()).explain();
}

TEST_CASE("a launch for giants is added only where the sizes allow one") {
  check_contains(softmax_plan(32768, 2048), "\n  giants: ");
  CHECK(softmax_plan(2048, 2048).find("\n  giants: ") == std::string::npos);
  CHECK(softmax_plan(32768, 1 << 17).find("\n  giants: ") == std::string::npos);
}

}  // namespace
}  // namespace kerf::test
