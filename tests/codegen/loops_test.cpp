// Teams that walk along whole rows and segments.
#include <doctest/doctest.h>

#include "codegen/device_headers.hpp"
#include "harness/along.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"
#include "runtime/backends/cuda/nvrtc.hpp"

namespace kerf::test {
namespace {

TEST_CASE("teams of every size scan and reduce rows of any length and alignment") {
  const AxisOps ops = only(every_scan(), {"maps scan reverse init", "sum scan exclusive"}) +
                      only(every_reduction(), {"maps", "max kept"});
  check_dense(ops, {{0, 5}, {4, 0}, {70, 1}, {9, 255}, {5, 257}, {2, 8195}}, 1, small_family("loop"));
}

TEST_CASE("strips of channels are scanned and reduced along the whole axis") {
  const AxisOps ops = only(every_scan(), {"linear scan reverse"}) + only(every_normalisation(), {"softmax"});
  check_dense(ops, {{2, 0, 24}, {3, 1, 24}, {2, 301, 24}}, 1, small_family("loop"));
  check_dense(only(every_reduction(), {"argmin"}), {{2, 70, 7}, {1, 70, 37}}, 1, small_family("loop"));
}

TEST_CASE("teams own short segments, blocks own long ones, and share a giant") {
  const AxisOps softmax = only(every_normalisation(), {"softmax"});
  check_ragged(softmax + only(every_scan(), {"maps scan reverse"}) + only(every_reduction(), {"maps"}),
               {.form = Form::offsets, .longest = 700}, small_family("loop"));
  check_ragged(softmax, {.form = Form::lengths, .channels = {12}, .descriptor_type = i64, .longest = 300},
               small_family("loop"));
}

TEST_CASE("the blocks of a cluster share the walk along a few long rows") {
  const Options few_rows{.profiles = {{{"rows", 0, 2, 3}}},
                         .schedule = {.small_tiles = true, .family = "loop"}};
  for (const Sizes& rest : {Sizes{2051}, Sizes{700, 24}}) {
    Graph graph;
    Shape shape = as_shape(rest);
    shape.insert(shape.begin(), graph.dim("rows"));
    const Value x = graph.input("x", f32, shape);
    graph.output_list("out", {x - amax(x, 1, {.keep = true}), sum(x, 1), argmin(x, 1)});
    const Programs programs(graph, few_rows);
    check_contains(programs.reference().explain({.source = true}), "reduce_cluster(");
    for (const std::int64_t rows : {0, 3}) {
      Sizes sizes = rest;
      sizes.insert(sizes.begin(), rows);
      programs.check({{"x", whole_numbers(f32, sizes, 1, -999, 999)}});
    }
  }
}

TEST_CASE("a sum of exponentials shares its walk with their maximum") {
  constexpr std::int64_t length = 700;
  const auto row = [&](const std::function<double(std::int64_t)>& element, Reals& all) {
    for (std::int64_t i = 0; i < length; ++i) all.push_back(element(i));
  };
  Reals all;
  row([](std::int64_t i) { return 0.5 * static_cast<double>(i); }, all);
  row([](std::int64_t i) { return -0.5 * static_cast<double>(i); }, all);
  row([](std::int64_t i) { return i < 650 ? -inf : 1; }, all);
  row([](std::int64_t i) { return i == 3 ? 2 : -inf; }, all);
  row([](std::int64_t i) { return i == 600 ? 3e38 : -3e38; }, all);
  row([](std::int64_t i) { return i == 400 ? inf : 0; }, all);
  row([](std::int64_t i) { return i == 9 ? not_a_number : i < 300 ? -inf : 0; }, all);
  row([](std::int64_t) { return -inf; }, all);
  const std::int64_t rows = std::ssize(all) / length;
  Integers offsets;
  for (std::int64_t i = 0; i <= rows; ++i) offsets.push_back(i * length);

  for (const bool is_ragged : {false, true}) {
    Graph graph;
    const Sizes sizes = is_ragged ? Sizes{rows * length} : Sizes{rows, length};
    const Value x = graph.input("x", f32, as_shape(sizes));
    Inputs inputs{{"x", HostTensor(f32, sizes, all)}};
    if (is_ragged) inputs.emplace_back("offsets", HostTensor(i32, {rows + 1}, offsets));
    const Axis axis =
        is_ragged ? Axis(Segments::from_offsets(graph.input("offsets", i32, {rows + 1}))) : Axis(1);
    graph.output_list("out", {softmax(x, axis), logsumexp(x, axis)});
    const Programs programs(graph, small_family("loop"));
    check_contains(programs.reference().explain(), "2 walks");
    programs.check(inputs, {}, {.tolerance = {.epsilons = 16}});
  }
}

TEST_CASE("one element of each row's scan is looked up after the walk") {
  Graph graph;
  const Dim rows = graph.dim("rows");
  const Value sums = cumsum(graph.input("x", f32, {rows, graph.dim("n")}), 1);
  graph.output("y", gather(sums, graph.input("at", i32, {rows, 1}), 1));
  Programs(graph, small_family("loop"))
      .check({{"x", filled(f32, {3, 700}, 1)}, {"at", HostTensor(i32, {3, 1}, {699, -1, 300})}},
             {{"y", HostTensor(f32, {3, 1}, {700, 0, 301})}});
}

TEST_CASE("all skeletons can share a kernel") {
  std::string source;
  for (const auto& header : codegen::device_headers())
    source += "#include \"" + std::string(header.name) + "\"\n";
  CHECK_NOTHROW(runtime::nvrtc_toolchain(90)->compile(source));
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

TEST_CASE("a scan that is an output needs no copy for the scan that reads it") {
  const auto workspace_with = [](DType type) {
    Graph graph;
    const Value x = graph.input("x", f32, {3, 700, 6});
    const Value sums = cumsum(x, 1);
    graph.output_list("out", {cat({x, sums}, 2), cummax(sums, 1, {.reverse = true})});
    graph.output("rounded", cast(cumsum(x * 2, 1), type));
    graph.output("read_back", cummin(cumsum(x * 2, 1), 1, {.reverse = true}));
    const Programs programs(graph, small_family("loop"));
    const Inputs inputs{{"x", whole_numbers(f32, {3, 700, 6}, 1, -99, 99)}};
    programs.check(inputs);
    return programs.reference().workspace_bytes(shapes_of(inputs));
  };
  CHECK(workspace_with(f32) == 0);
  CHECK(workspace_with(bf16) >= 3 * 700 * 6 * sizeof(float));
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

TEST_CASE("a row far longer than its profile expects is not left to one block") {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f32, {graph.dim("n")}), 0));
  const Program program = compile(graph, Device::emulator(), {.profiles = {{{"n", 0, 1000, 1 << 24}}}});
  CHECK(program.kernel_count({{"x", View(nullptr, f32, {1000})}}) == 1);
  CHECK(program.kernel_count({{"x", View(nullptr, f32, {1 << 24})}}) == 2);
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
