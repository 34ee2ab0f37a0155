// How many launches a chain of ops takes, and that fusing it changes no result.
#include <doctest/doctest.h>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr Tolerance rounding{.epsilons = 64};

void check_fused(const Examples& e, std::size_t most_launches, Tolerance tolerance = rounding) {
  const Programs programs(e.graph);
  programs.check(e.inputs, e.expected, {.tolerance = tolerance});
  for (const Program& program : programs.with_kernels()) {
    INFO(program.explain());
    CHECK(program.kernel_count(shapes_of(e.inputs)) <= most_launches);
  }
}

/// A graph over segments whose sizes are named, so that it is planned for any number of tiles.
struct RaggedExamples : Examples {
  explicit RaggedExamples(Form form)
      : ragged(tight(form, whole_numbers(i64, {200}, 1, 0, 64).integers())),
        size(graph.dim("n")),
        segments(declare_segments(graph, form, size, i64)) {
    inputs = describe(ragged, form, i64);
  }

  Value per_element(double low, double high, Sizes channels = {}, DType type = f32) {
    Shape shape = as_shape(channels);
    shape.insert(shape.begin(), size);
    channels.insert(channels.begin(), ragged.size);
    inputs.emplace_back("x" + std::to_string(inputs.size()),
                        uniform(type, channels, inputs.size(), low, high));
    return graph.input(inputs.back().name, type, shape);
  }

  Ragged ragged;
  Dim size;
  Segments segments;
};

TEST_CASE("a list input and a run-time scalar take one launch") {
  Graph graph;
  const Value y = graph.input("y", f32, {1, 16});
  const Value z = graph.input("z", f32, {1, 16});
  const Value step = graph.scalar("step", f32);
  Value total = y;
  for (const Value& x : graph.input_list("x", 3, f32, {1, 16})) total = total + x + step;
  graph.output_list("out", {total, z + y, total + (z + y)});

  const auto all = [](double value) { return filled(f32, {1, 16}, value); };
  const Programs programs(graph);
  for (const double value : {0.1, -2.0}) {
    const Inputs inputs{{"x_0", all(1)}, {"x_1", all(2)}, {"x_2", all(4)},
                        {"y", all(8)},   {"z", all(16)},  {"step", value}};
    programs.check(inputs,
                   {{"out_0", all(15 + 3 * value)}, {"out_1", all(24)}, {"out_2", all(39 + 3 * value)}},
                   {.tolerance = {4}});
    programs.check_launches(inputs, 1);
  }
}

TEST_CASE("two prelu in a row take one launch for each batch of a profile") {
  for (const DType type : {f32, f16}) {
    Graph graph;
    const Value x = graph.input("x", type, {graph.dim("B"), 3, 8});
    graph.output("y", prelu(prelu(x, cast(graph.constant({0.1}, {1}), type)), 0.2));
    const Programs programs(graph, {.profiles = {{{"B", 1, 4, 8}}}});
    for (const std::int64_t batch : {1, 4, 8}) {
      const HostTensor data = uniform(type, {batch, 3, 8}, 1, -50, 50);
      Reals expected = data.reals();
      for (double& value : expected) value *= value < 0 ? 0.02 : 1;
      programs.check({{"x", data}}, {{"y", HostTensor(type, data.shape, expected)}}, {.tolerance = {2}});
      programs.check_launches({{"x", data}}, 1);
    }
  }
}

TEST_CASE("splits, cats and pointwise work join the kernel of a scan") {
  Examples e;
  const auto [left, right] = split(e.given(uniform(f32, {6, 96}, 1)), {32, 64}, 1);
  const Value scanned = cumsum(cat({exp(right), left * 2}, 1), 1);
  e.graph.output("out", cat({left, tanh(scanned), right}, 1));
  e.graph.output_list("halves", chunk(scanned, 2, 1));
  check_fused(e, 1);
}

TEST_CASE("scans in both directions and reductions of the same rows take one launch") {
  Examples e;
  const Value p = softmax(e.given(uniform(f32, {7, 200}, 1)), 1);
  const Value tail = cumsum(p, 1, {.reverse = true});
  e.graph.output_list(
      "out", {cummax(tail * p, 1) / amax(tail, 1, {.keep = true}), sum(tail * p, 1), layer_norm(p, 1)});
  check_fused(e, 1);
}

TEST_CASE("very short rows share a launch with longer ones, however many there may be") {
  Graph graph;
  graph.output("short", sum(graph.input("a", f32, {graph.dim("n"), 8}), 1));
  graph.output("long", sum(graph.input("b", f32, {graph.dim("m"), 256}), 1));
  const Programs programs(graph);
  const Inputs inputs{{"a", counting(f32, {70, 8})}, {"b", counting(f32, {3, 256})}};
  programs.check(inputs);
  programs.check_launches(inputs, 1);
}

TEST_CASE("the totals of many tensors share their launches") {
  Examples e;
  Value all = 0;
  for (std::int64_t i = 0; i < 30; ++i) {
    const Value x = e.given(whole_numbers(i % 3 == 0 ? bf16 : f32, {1 + i * i, 1 + i % 7 * 9}, i, -3, 3));
    e.graph.output("least" + std::to_string(i), amin(x - i, {0, 1}, {.keep = i % 2 == 0}));
    // This one needs the sums before it, and so stays apart.
    if (i == 20) e.graph.output("late", sum(cast(x, f32) * minimum(all, 2)));
    all += sum(cast(x * x, f32));
  }
  e.graph.output("all", all);
  check_fused(e, 6, {});
}

TEST_CASE("the gradient of a maximum needs no scan") {
  RaggedExamples e(Form::offsets);
  const Value x = e.per_element(-1, 1, {8});
  e.graph.output("dx", grad(sum(amax(x, e.segments)), x));
  const Programs programs(e.graph);
  CHECK(programs.reference().explain({.source = true}).find("scan_team") == std::string::npos);
  programs.check(e.inputs);
}

TEST_CASE("a gather within a scanned row stays in its kernel") {
  Examples e;
  const Value scanned = cumsum(e.given(uniform(f32, {7, 50}, 1)), 1);
  e.graph.output("out", gather(scanned, e.given(whole_numbers(i32, {7, 4}, 2, -1, 49)), 1));
  check_fused(e, 1);
}

TEST_CASE("collectives over groups of a row and over the whole row take one launch") {
  Examples e;
  const Value groups = reshape(softmax(e.given(uniform(f32, {7, 256}, 1)), 1), {7, 8, 32});
  const Value shares = cumsum(amax(groups, 2), 1);
  e.graph.output("shares", shares);
  e.graph.output("out", cumsum(groups * unsqueeze(shares, 2), 2, {.exclusive = true, .reverse = true}));
  check_fused(e, 1);
}

TEST_CASE("split, RMS norm, rotation and cat take one launch") {
  constexpr std::int64_t tokens = 5;
  Examples e;
  const Value cosine = unsqueeze(e.given(uniform(f32, {tokens, 64}, 1)), 1);
  const Value sine = unsqueeze(e.given(uniform(f32, {tokens, 64}, 2)), 1);
  const auto rotated = [&](const Value& x) {
    const Value normed =
        rms_norm(cast(reshape(x, {tokens, -1, 128}), f32), -1) * e.given(uniform(f32, {128}, 3));
    const auto [low, high] = split(normed, {64, 64}, -1);
    return cast(cat({low * cosine - high * sine, high * cosine + low * sine}, -1), bf16);
  };
  const auto [q, k, v] = split(e.given(uniform(bf16, {tokens, 768}, 4)), {512, 128, 128}, 1);
  e.graph.output_list("out", {rotated(q), rotated(k), v});
  check_fused(e, 1, {.epsilons = 1});
}

TEST_CASE("volume rendering takes two launches") {
  RaggedExamples e(Form::offsets);
  const Value tau = e.per_element(0, 10) * e.per_element(0, 0.02);
  const Value weight = exp(-cumsum(tau, e.segments, {.exclusive = true})) * (1 - exp(-tau));
  e.graph.output_list("out", {sum(unsqueeze(weight, 1) * e.per_element(0, 1, {3}), e.segments),
                              sum(weight, e.segments), sum(weight * e.per_element(0, 1), e.segments)});
  check_fused(e, 2);
}

TEST_CASE("pooling rows of a table takes two launches") {
  RaggedExamples e(Form::offsets);
  e.graph.output("out",
                 sum(take(e.given(uniform(f32, {50, 16}, 1)), e.per_element(0, 50, {}, i64), 0), e.segments));
  check_fused(e, 2);
}

TEST_CASE("splits and cats join the kernel of a segmented scan") {
  RaggedExamples e(Form::offsets);
  const auto [left, right] = split(e.per_element(0, 1, {5}), {2, 3}, 1);
  e.graph.output("out", cat({right, cumsum(left, e.segments) + 1}, 1));
  check_fused(e, 2);
}

TEST_CASE("a segmented scan, its total and the gradient take four launches") {
  for (const Form form : {Form::packed_info, Form::indices}) {
    RaggedExamples e(form);
    const Value x = e.per_element(0, 1);
    const Value y = cumsum(x, e.segments);
    e.graph.output_list("out", {y, sum(y), grad(sum(y), x)});
    check_fused(e, 4);
  }
}

TEST_CASE("a reverse scan and its totals take two launches") {
  RaggedExamples e(Form::offsets);
  const Value y = cumsum(e.per_element(0, 1), e.segments, {.reverse = true});
  e.graph.output_list("out", {sum(y, e.segments), amax(y)});
  check_fused(e, 2);
}

TEST_CASE("a segmented product and its gradient take three launches") {
  RaggedExamples e(Form::offsets);
  const Value x = e.per_element(0.5, 1.5);
  const Value y = cumprod(x, e.segments, {.exclusive = true});
  e.graph.output_list("out", {y, vjp({y}, {e.per_element(0, 1)}, {x})[0]});
  check_fused(e, 3);
}

TEST_CASE("explain names each kernel's family and why it is separate") {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("n")});
  graph.output("y", cumsum(cumsum(x, 0), 0, {.reverse = true}));
  graph.output("z", softmax(graph.input("rows", f32, {8, 64}), 1));
  const Program program = compile(graph, Device::cpu());
  for (const char* part : {"tile: ", "row: ", "separate because", "reads ", "writes ", " threads"})
    check_contains(program.explain(), part);
  CHECK(program.explain().find("#include") == std::string::npos);
  check_contains(program.explain({.source = true}), "#include");
}

}  // namespace
}  // namespace kerf::test
