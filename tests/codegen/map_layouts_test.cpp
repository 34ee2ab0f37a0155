// Maps whose loads and stores do not line up: transpositions, odd seams, strides and named sizes.
#include <doctest/doctest.h>

#include <cmath>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

const Options small_maps{.schedule = {.small_tiles = true}};

TEST_CASE("transpositions go through tiles, in any dtype and of any size") {
  Graph graph;
  const Dim rows = graph.dim("rows");
  const Value x = graph.input("x", f32, {rows, 40, graph.dim("n")});
  const Value narrow = graph.input("narrow", bf16, {rows, 24, 3, 16});
  graph.output("swapped", transpose(x, 1, 2) + graph.iota(40));
  graph.output("channels_last", permute(narrow, {0, 2, 3, 1}));
  graph.output("signs", permute(narrow > 0, {3, 2, 1, 0}));
  const Programs programs(graph, small_maps);
  check_contains(programs.reference().explain(), "transposition");
  for (const auto& [count, n] : {std::pair{0, 8}, {1, 1}, {3, 36}, {2, 77}})
    programs.check({{"x", whole_numbers(f32, {count, 40, n}, 1, -99, 99)},
                    {"narrow", uniform(bf16, {count, 24, 3, 16}, 2)}});
}

TEST_CASE("pads, stacks and strided slices store whole vectors") {
  Graph graph;
  const Dim rows = graph.dim("rows");
  const Value image = graph.input("image", f16, {rows, 6, 16});
  const Value points = graph.input("points", f32, {rows, 3});
  graph.output("padded", pad(pad(image, 1, 1, 1), 2, 1, 1));
  graph.output("odd", slice(image, 2, 1, to_end, 2));
  graph.output("cropped", slice(image, 2, 1, -2));
  const Values axes = unbind(points, 1);
  graph.output_list("axis", axes);
  graph.output("turned", stack({axes[1], axes[2], axes[0]}, 1));
  const Programs programs(graph, small_maps);
  for (const std::int64_t count : {0, 1, 7, 130})
    programs.check({{"image", uniform(f16, {count, 6, 16}, 1)}, {"points", uniform(f32, {count, 3}, 2)}});
}

TEST_CASE("long rows are peeled, and short periods taken whole") {
  Graph graph;
  const Dim rows = graph.dim("rows");
  const Dim n = graph.dim("n");
  const Value x = graph.input("x", f16, {rows, 3, n});
  const Value planes = graph.input("planes", u8, {rows, 3, 32});
  graph.output("padded", pad(x, 2, 3, 1, 7));
  graph.output("rolled", cat({slice(x, 2, n / 2, to_end), slice(x, 2, 0, n / 2)}, 2));
  graph.output("scaled", x * graph.input("gain", f16, {n}));
  graph.output("pixels", flip(transpose(planes, 1, 2), 2));
  const Programs programs(graph, small_maps);
  check_contains(programs.reference().explain({.source = true}), " skew = ");
  for (const auto& [count, size] : {std::pair{0, 9}, {2, 0}, {3, 1}, {5, 8}, {4, 77}}) {
    programs.check({{"x", whole_numbers(f16, {count, 3, size}, 1, -9, 9)},
                    {"gain", whole_numbers(f16, {size}, 2, -9, 9)},
                    {"planes", whole_numbers(u8, {count, 3, 32}, 3, 0, 255)}});
  }
}

TEST_CASE("matrices that are far smaller than planned take no tiles") {
  Graph graph;
  const Dim n = graph.dim("n");
  graph.output("y", transpose(graph.input("x", f32, {graph.dim("count"), n, n}), 1, 2));
  const Programs programs(graph);
  for (const std::int64_t size : {3, 26, 27, 70}) programs.check({{"x", counting(f32, {5, size, size})}});
  const std::string plan = programs.reference().explain();
  check_contains(plan, "transposition");
  check_contains(plan, "for small matrices");
}

TEST_CASE("a second operand is transposed through tiles too") {
  Graph graph;
  const Dim n = graph.dim("n");
  graph.output("y",
               graph.input("x", f32, {48, n}) + cast(transpose(graph.input("t", f16, {n, 48}), 0, 1), f32));
  const Programs programs(graph, small_maps);
  check_contains(programs.reference().explain(), "transposition");
  for (const std::int64_t size : {0, 8, 61})
    programs.check(
        {{"x", whole_numbers(f32, {48, size}, 1, -9, 9)}, {"t", whole_numbers(f16, {size, 48}, 2, -9, 9)}});
}

TEST_CASE("a few planes are woven together from whole vectors") {
  for (const std::int64_t planes : {2, 3, 4}) {
    Graph graph;
    const Dim rows = graph.dim("rows");
    const Value image = graph.input("image", f16, {rows, planes, 48});
    graph.output("pixels", transpose(image, 1, 2));
    graph.output("picked", flip(transpose(take(image, graph.input("ids", i32, {5}), 0), 1, 2), 2));
    const Programs programs(graph, small_maps);
    check_contains(programs.reference().explain({.source = true}), "load_strand<");
    if (planes == 3) check_contains(programs.reference().explain({.source = true}), "store_by_warp<24>");
    programs.check({{"image", uniform(f16, {7, planes, 48}, 1)},
                    {"ids", HostTensor(i32, {5}, Integers{6, -1, 0, 3, 3})}});
  }
}

TEST_CASE("rows share the divisions that place a column") {
  Graph graph;
  const Value images = graph.input("images", f16, {graph.dim("count"), 5, 7});
  graph.output("padded", pad(pad(images, 1, 2, 1), 2, 1, 1, 3));
  graph.output("mirrored", flip(images > 0, 2));
  const Programs programs(graph, small_maps);
  check_contains(programs.reference().explain(), "rows that share their divisions");
  for (const std::int64_t count : {0, 1, 17, 300})
    programs.check({{"images", uniform(f16, {count, 5, 7}, 1)}});
}

TEST_CASE("a costly value that many elements read is computed once") {
  Graph graph;
  const Value angles = graph.input("places", f32, {4096, 1, 1}) * graph.input("rates", f32, {64});
  graph.output("y", graph.input("x", f32, {4096, 32, 64}) * cos(angles));
  check_contains(compile(graph, Device::cpu()).explain(), "\n2 kernels, workspace 1.0 MB");
}

TEST_CASE("indices are divided by named sizes exactly") {
  for (const std::int64_t most : {std::int64_t{100}, std::int64_t{1} << 40}) {
    Graph graph;
    const Dim n = graph.dim("n");
    const Value x = graph.input("x", i32, {graph.dim("rows"), n});
    graph.output("y", flip(x, 1) + graph.iota(n));
    const Programs programs(graph, {.profiles = {{{"rows", 0, 9, 100}, {"n", 0, 9, most}}}});
    for (const std::int64_t size : {0, 1, 2, 7, 64, 97})
      programs.check({{"x", whole_numbers(i32, {53, size}, size, -999, 999)}});
  }
}

TEST_CASE("gelu of floats loses no more than the rounding of its operand would cost") {
  Reals numbers;
  for (int i = -12 * 64; i < 12 * 64; ++i) numbers.push_back(i / 64.0);
  Graph graph;
  graph.output("y", gelu(graph.input("x", f32, {std::ssize(numbers)})));
  const Programs programs(graph);
  for (const Program& program : programs.with_kernels()) {
    const Reals results = run(program, {{"x", vector_of(f32, numbers)}}).at("y").reals();
    double worst = 0;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const double x = numbers[i];
      const double exact = x * std::erfc(-x / std::sqrt(2.0)) / 2;
      if (x != 0) worst = std::max(worst, std::abs(results[i] / exact - 1) / (4 + x * x));
    }
    CHECK(worst <= 0x1p-23);
  }
}

TEST_CASE("results in 16 bits take quicker functions, and are still right to their last bit or two") {
  Reals numbers{-HUGE_VAL, -1e30, -100, -90, 0, 1e-30, 1e-4, -0.039, 0.041, 88, 1e30, HUGE_VAL, NAN};
  for (int i = -13 * 16; i < 13 * 16; ++i) numbers.push_back(i / 16.0);
  Graph graph;
  const Value x = graph.input("x", bf16, {std::ssize(numbers)});
  graph.output_list("out", {exp(x), sigmoid(x), silu(x), gelu(x), tanh(x), erfc(x), 3 / x});
  const Programs programs(graph);
  check_contains(programs.reference().explain({.source = true}), "quick_gelu(");
  programs.check({{"x", vector_of(bf16, numbers)}}, {}, {.tolerance = {.epsilons = 1, .scale = 1e-35}});

  graph.output("wide", cast(gelu(x) > 1, f32));
  CHECK(compile(graph, Device::cpu()).explain({.source = true}).find("quick_gelu(") == std::string::npos);
}

}  // namespace
}  // namespace kerf::test
