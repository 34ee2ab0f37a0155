// Graphs of many like steps, whose plans must grow no faster than the steps do.
#include <doctest/doctest.h>

#include "codegen/planner.hpp"
#include "dsl/ops/build.hpp"
#include "kerf/kerf.hpp"
#include "runtime/program/profiles.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t usual_n = 1'000'000;

struct Size {
  std::size_t source = 0;
  std::int64_t workspace = 0;
  std::int64_t traffic = 0;
};

/// `step` makes the next y of a y [n]. The output is the last y, or with `stacks` all of them.
Size size_of_plan(DType type, int steps, const std::function<Value(Graph&, const Value&, int)>& step,
                  bool stacks = false) {
  Graph graph;
  Values states{graph.input("x", type, {graph.dim("n")})};
  for (int i = 0; i < steps; ++i) states.push_back(step(graph, states.back(), i));
  graph.output("y", stacks ? stack(states, 0) : states.back());
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  const codegen::Request request =
      runtime::make_requests(data, {.profiles = {{{"n", 0, usual_n, usual_n}}}})[0];
  const codegen::Plan plan = codegen::make_plan(data, request);
  Size size{.workspace = plan.workspace_bytes(request.typical_sizes())};
  for (const codegen::Kernel& kernel : plan.kernels) {
    size.source += kernel.fast.source.size();
    if (kernel.alternative == 0) size.traffic += request.typical(kernel.bytes_read + kernel.bytes_written);
  }
  return size;
}

void check_linear(DType type, int steps, const std::function<Value(Graph&, const Value&, int)>& step,
                  bool stacks = false) {
  const Size size = size_of_plan(type, steps, step, stacks);
  CHECK(size.source <= std::size_t{6000} * steps);
  CHECK(size.workspace <= 4 * (4 * usual_n + 256));
  CHECK(size.traffic <= 4 * (4 * usual_n) * steps);
}

Value number(Graph& graph, int i) { return graph.input("t" + std::to_string(i), f32, {1}); }

TEST_CASE("a gather of a gather, again and again") {
  check_linear(i32, 40, [](Graph&, const Value& y, int) { return take(y, y, 0); });
}

TEST_CASE("a stencil of many steps") {
  check_linear(f32, 40, [](Graph&, const Value& y, int) { return y + shift(y, 0, 1) + shift(y, 0, -1); });
}

TEST_CASE("a recurrence whose states are all kept") {
  check_linear(
      f32, 100, [](Graph& graph, const Value& y, int i) { return tanh(y / 2 + number(graph, i)); }, true);
}

TEST_CASE("a window that slides over new elements") {
  check_linear(f32, 60, [](Graph& graph, const Value& y, int i) {
    return slice(cat({y, number(graph, i)}, 0), 0, -128, to_end);
  });
}

}  // namespace
}  // namespace kerf::test
