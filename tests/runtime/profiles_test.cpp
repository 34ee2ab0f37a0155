// Named sizes, their conditions, and the profiles that bound them.
#include "harness/errors.hpp"
#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

Graph pairs() {
  Graph graph;
  graph.output("y", reshape(graph.input("x", f32, {graph.dim("n")}), {-1, 2}));
  return graph;
}

TEST_CASE("a size must lie in the profile and meet the graph's conditions") {
  const Programs programs(pairs(), {.profiles = {{{"n", 2, 8, 16}}}});
  for (std::int64_t n = 0; n <= 17; ++n) {
    const Inputs inputs{{"x", counting(f32, {n})}};
    const bool is_inside = n >= 2 && n <= 16;
    if (is_inside && n % 2 == 0) {
      programs.check(inputs, {{"y", counting(f32, {n / 2, 2})}});
      continue;
    }
    const std::string message = "input \"x\" has n = " + std::to_string(n) +
                                (is_inside ? ", but reshape" : ", outside every profile (n: 2..16)");
    for (const Program& program : programs.all())
      CHECK_REFUSED(run(program, inputs), ArgumentError, message.c_str());
  }
}

TEST_CASE("the first profile that fits is used") {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("rows"), graph.dim("n")});
  graph.output("y", cumsum(x, 1) * graph.scalar("gain", f32));
  const Programs programs(graph,
                          {.profiles = {{{"n", 1, 16, 64}}, {{"rows", 1, 1, 50}, {"n", 32, 50000, 100000}}}});
  for (const std::int64_t n : {1, 3, 32, 64, 65, 1000, 100000}) {
    const Inputs inputs{{"x", whole_numbers(f32, {n < 100 ? 50 : 1, n}, n, -3, 3)}, {"gain", n % 7}};
    programs.check(inputs, {}, {.layouts = {Layout::misaligned}});
    // Only the second profile has rows too long for one block.
    for (const Program& program : programs.with_kernels())
      CHECK((program.workspace_bytes(shapes_of(inputs)) > 0) == (n > 64));
  }
  CHECK_REFUSED(programs.reference().kernel_count({{"x", View(nullptr, f32, {1, 100001})}}), ArgumentError,
                "(n: 1..64, 32..100000)");
}

TEST_CASE("profiles that make no sense are refused") {
  const auto with = [](const Profile& profile) { compile(pairs(), Device::cpu(), {.profiles = {profile}}); };
  CHECK_REFUSED(with({{"m", 1, 2, 3}}), ArgumentError, "no named size of the graph");
  CHECK_REFUSED(with({{"n", 4, 2, 8}}), ArgumentError, "0 <= min <= opt <= max");
  CHECK_REFUSED(with({{"n", 1, 2, 3}, {"n", 1, 2, 3}}), ArgumentError, "twice");
}

TEST_CASE("sizes are inferred from linear shapes, or passed by name") {
  Graph graph;
  const Dim rays = graph.dim("R");
  const Dim n = graph.dim("N");
  graph.input("offsets", i32, {rays + 1});
  graph.output("y", graph.full(f32, {rays, n, graph.dim("K")}, sum(graph.input("x", f32, {2 * n}))));
  const Program program = compile(graph, Device::cpu());
  const auto shape_for = [&](std::int64_t offsets, std::int64_t x, Args args = {{"K", 7}}) {
    args.insert(args.end(), {{"offsets", View(nullptr, i32, {offsets})}, {"x", View(nullptr, f32, {x})}});
    return program.output_shape("y", args);
  };
  CHECK(shape_for(4, 10) == Sizes{3, 5, 7});
  CHECK(shape_for(1, 0) == Sizes{0, 0, 7});
  CHECK_REFUSED(shape_for(0, 10), ArgumentError, "for no value of R");
  CHECK_REFUSED(shape_for(4, 9), ArgumentError, "for no value of N");
  CHECK_REFUSED(shape_for(4, 10, {}), ArgumentError, "no input's shape gives the size \"K\"");
}

TEST_CASE("a named size of 1 does not broadcast") {
  Graph graph;
  const Value a = graph.input("a", f32, {graph.dim("N")});
  graph.output("y", a + graph.input("b", f32, {graph.dim("M")}));
  const Programs programs(graph);
  programs.check({{"a", counting(f32, {3})}, {"b", counting(f32, {3})}}, {{"y", vector_of(f32, {0, 2, 4})}});
  const Inputs unequal{{"a", counting(f32, {3})}, {"b", counting(f32, {1})}};
  for (const Program& program : programs.all())
    CHECK_REFUSED(run(program, unequal), ArgumentError, "input \"b\" has M = 1");
}

}  // namespace
}  // namespace kerf::test
