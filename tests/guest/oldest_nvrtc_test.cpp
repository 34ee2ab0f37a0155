// NVRTC 12.4, the oldest that kerf supports, on a machine that has a newer one too.
#include "guest/host.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"

namespace kerf::test {
namespace {

/// Between them, these need every kernel family.
Graph of_every_family() {
  Graph graph;
  const Value x = graph.input("x", bf16, {graph.dim("n"), 64});
  const Value line = graph.input("line", f32, {graph.dim("n")});
  const Segments runs = Segments::from_offsets(graph.input("offsets", i32, {graph.dim("count") + 1}));
  graph.output("map", cat({tanh(x), x}, 0));
  graph.output("row", softmax(x, 1));
  graph.output("select", topk(x, 4, 1).indices);
  graph.output("tile", compact(line, line > 0, line.size(0)).values);
  graph.output("best", topk(line, 100, runs).indices);
  graph.output("cluster", softmax(cumsum(graph.input("rows", f32, {256, 65536}), 1), 1));
  graph.output("window", softmax(cumsum(line, runs), runs));
  graph.output("loop", cumsum(x, runs));
  graph.output("pixels", transpose(graph.input("planes", f16, {4096, 3, 256}), 1, 2));
  graph.output("transposition", transpose(graph.input("matrix", f8e4m3, {1000, 999}), 0, 1));
  graph.output("sort", topk(graph.input("keys", i32, {10000}), 5000, 0).indices);
  return graph;
}

TEST_CASE("child: has a driver for CUDA 12" * doctest::skip()) {
  mock_cuda::set_version(12080);
  check_contains(nvrtc_info().version, "12.4.");
  CHECK(nvrtc_info().archs.at(0) == "sm_75");
  const std::string plan =
      compile(of_every_family(), {.profiles = {{{"n", 0, 1 << 22, 1 << 22}, {"count", 0, 1 << 17, 1 << 17}}}})
          .explain();
  for (const char* family :
       {"map:", "row:", "tile:", "window:", "loop:", "cluster:", "select:", "transposition:", "sort:"})
    check_contains(plan, family);
  CHECK(plan.find("no optimisation") == std::string::npos);
  const Bundle bundle = precompile(weighted_sum(), {"sm_75", "sm_90"}, {.fast_math = true});
  check_contains(bundle.nvrtc_version(), "12.4.");
  const Program program = bundle.program();
  const Request request(program);
  CHECK(work_in([&] { program.run(request.args, request.launch); }) == launches_of(program, request));
}

TEST_CASE("a driver for CUDA 12 gets NVRTC 12, which compiles every kind of kernel") {
  CHECK(Child("child: has a driver for CUDA 12", {"KERF_NVRTC", "LD_LIBRARY_PATH=" KERF_OLDEST_NVRTC_DIR})
            .passes());
}

}  // namespace
}  // namespace kerf::test
