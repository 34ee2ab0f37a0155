// Profiles that are given as the inputs' shapes, or as one batch range.
#include "files/samples.hpp"
#include "harness/errors.hpp"

namespace kerf::test {
namespace {

std::string text_of(const Profile& profile) {
  std::string text;
  for (const auto& [dim, min, opt, max] : profile)
    text += dim + " " + std::to_string(min) + "/" + std::to_string(opt) + "/" + std::to_string(max) + ";";
  return text;
}

TEST_CASE("shapes give ranges of named sizes") {
  const Graph graph = sample_graph();
  CHECK(text_of(shape_profile(graph, {{"x", {2, 2}, {8, 2}, {64, 2}}, {"offsets", {0}, {5}, {9}}})) ==
        "n 2/8/64;count 0/4/8;");
  CHECK(text_of(shape_profile(graph, {{"x_1", {2, 2}, {8, 2}, {64, 2}}, {"ids", {2}, {8}, {64}}})) ==
        "n 2/8/64;");

  Graph products;
  const Dim a = products.dim("a");
  products.input("both", f32, {a * products.dim("b")});
  products.input("twice", f32, {2 * a});
  CHECK(text_of(shape_profile(products, {{"both", {3}, {20}, {80}}, {"twice", {1}, {8}, {17}}})) ==
        "a 1/4/8;b 3/5/10;");
  CHECK_REFUSED(shape_profile(products, {{"both", {3}, {20}, {80}}}), ArgumentError,
                "give a Profile by name");
  CHECK_REFUSED(shape_profile(products, {{"twice", {3}, {3}, {3}}}), ArgumentError, "no value of a fits");
}

TEST_CASE("conflicting bounds name both") {
  const Graph graph = sample_graph();
  CHECK_REFUSED(shape_profile(graph, {{"x", {2, 2}, {8, 2}, {64, 2}}, {"ids", {2}, {8}, {32}}}),
                ArgumentError,
                "input \"ids\" has 2/8/32 on axis 0, which is n, but input \"x_0\" has 2/8/64 on axis 0");
  CHECK_REFUSED(shape_profile(graph, {{"x", {2, 2}, {8, 2}, {64, 3}}}), ArgumentError,
                "has 2/2/3 on axis 1, which is 2 in the graph");

  Graph sum;
  const Value a = sum.input("a", f32, {sum.dim("N")});
  sum.output("y", a + sum.input("b", f32, {sum.dim("M")}));
  CHECK_REFUSED(compile(sum, Device::cpu(), {.profiles = {{{"N", 1, 2, 4}, {"M", 5, 6, 8}}}}), ArgumentError,
                "profile 0 gives \"N\" as 1..4 and \"M\" as 5..8, but + needs M == N");
}

TEST_CASE("shapes that make no sense are refused") {
  const Graph graph = sample_graph();
  CHECK_REFUSED(shape_profile(graph, {{"idz", {1}, {1}, {1}}}), ArgumentError, "did you mean \"ids\"?");
  CHECK_REFUSED(shape_profile(graph, {{"ids", {2}, {1}, {3}}}), ArgumentError, "0 <= min <= opt <= max");
  CHECK_REFUSED(shape_profile(graph, {{"ids", {1}, {1, 1}, {1}}}), ArgumentError, "one rank");
  CHECK_REFUSED(shape_profile(graph, {{"ids", {}, {}, {}}}), ArgumentError, "the graph says [n]");
}

TEST_CASE("a batch range bounds axis 0 of every input") {
  Graph graph;
  graph.input("slope", f32, {3});
  graph.input("gain", f32, {});
  CHECK_REFUSED(batch_profile(graph, {1, 4, 8}), ArgumentError, "a named size on axis 0");
  graph.input("x", f32, {graph.dim("b"), graph.dim("n")});
  graph.input("y", f32, {graph.dim("c")});
  CHECK(text_of(batch_profile(graph, {1, 4, 8})) == "b 1/4/8;c 1/4/8;");
  graph.input("offsets", i32, {graph.dim("b") + 1});
  CHECK_REFUSED(batch_profile(graph, {1, 4, 8}), ArgumentError, "which is b + 1, but input \"x\"");
}

TEST_CASE("opt changes neither which sizes are valid nor any exact result") {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", i64, {graph.dim("n")}), 0));
  for (const std::int64_t opt : {1, 30000}) {
    const Program program = compile(graph, kernel_devices().back(), {.profiles = {{{"n", 1, opt, 30000}}}});
    for (const std::int64_t n : {1, 30000}) {
      const Inputs inputs{{"x", counting(i64, {n})}};
      check_results(run(program, inputs), run_reference(graph, inputs));
    }
  }
}

}  // namespace
}  // namespace kerf::test
