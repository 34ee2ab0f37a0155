// One workspace for all the sizes of a profile.
#include "harness/errors.hpp"
#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

Graph two_scans() {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("n")});
  graph.output("y", cumsum(cumsum(x, 0), 0, {.reverse = true}));
  return graph;
}

TEST_CASE("the workspace of a profile is that of its largest sizes, and serves all others") {
  const Options options{.profiles = {{{"n", 0, 1000, 40000}}, {{"n", 40001, 50000, 3000000}}},
                        .schedule = {.tiles_only = true}};
  for (const Device device : all_devices()) {
    const Program program = compile(two_scans(), device, options);
    const auto needed = [&](std::int64_t n) {
      return program.workspace_bytes({{"x", View(nullptr, f32, {n})}});
    };
    CHECK(needed(40000) > 0);
    CHECK(program.max_workspace_bytes(0) == needed(40000));
    CHECK(program.max_workspace_bytes(1) == needed(3000000));
    CHECK(program.max_workspace_bytes() == needed(3000000));
    for (std::int64_t n = 0; n <= 40000; n += 997) CHECK(needed(n) <= program.max_workspace_bytes(0));
    CHECK_REFUSED(program.max_workspace_bytes(2), ArgumentError, "no profile 2: the program has 2 profiles");
  }
}

TEST_CASE("plans that come from a file know the bounds of their workspace") {
  const Options options{.profiles = {{{"n", 0, 1000, 40000}}}};
  for (const Device device : kernel_devices()) {
    Graph graph;
    Value x = graph.input("x", f32, {graph.dim("n")});
    // The plans of so many nodes are cached.
    for (int i = 0; i < 64; ++i) x = x + i;
    graph.output("y", cumsum(x, 0));
    const std::size_t planned = compile(graph, device, options).max_workspace_bytes();
    CHECK(planned > 0);
    CHECK(compile(graph, device, options).max_workspace_bytes() == planned);
  }
}

TEST_CASE("a workspace that grows without bound names the size") {
  Graph pointwise;
  pointwise.output("y", pointwise.input("x", f32, {pointwise.dim("n")}) + 1);
  for (const Device device : all_devices()) {
    CHECK_REFUSED(compile(two_scans(), device).max_workspace_bytes(), ArgumentError,
                  "grows with \"n\", which no profile bounds");
    CHECK(compile(pointwise, device).max_workspace_bytes() == 0);
  }
}

TEST_CASE("try_run gives the result or the error, whose message outlives the call") {
  for (const Device device : all_devices()) {
    const Program program = compile(two_scans(), device, {.profiles = {{{"n", 3, 3, 3}}}});
    const Tensor x = Tensor::from<float>({1, 2, 3}, {3}, device);
    const Tensor y = Tensor::empty(f32, {3}, device);
    const Tensor space =
        Tensor::empty(u8, {static_cast<std::int64_t>(program.max_workspace_bytes())}, device);
    const Status refused = program.try_run({{"x", x}}, {nullptr, space.data(), space.size()});
    const Status done = program.try_run({{"x", x}, {"y", y}}, {nullptr, space.data(), space.size()});
    CHECK(done);
    CHECK_FALSE(refused);
    CHECK(std::string(done.message()).empty());
    CHECK(y.to_vector<int>() == std::vector{10, 9, 6});
    CHECK(refused.code() == Status::argument_error);
    CHECK(std::string(refused.message()) == "run: output \"y\" is missing");
  }
}

}  // namespace
}  // namespace kerf::test
