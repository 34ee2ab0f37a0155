// Files of each version, which every later release must open.
#include "files/samples.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"

namespace kerf::test {
namespace {

std::filesystem::path fixture(const char* name) { return in_repository("tests/files/fixtures") / name; }

TEST_CASE("a graph file of any version opens, and means what it did") {
  for (const char* name : {"graph-v1.json", "graph-v2.json"}) {
    const Graph graph = Graph::load(fixture(name));
    const Results results = run_reference(graph, sample_inputs());
    CHECK(results.size() == 9);
    check_results(run_reference(sample_graph(), sample_inputs()), results);
    // Kernels must take none of its own indices for bad data.
    check_results(run(compile(graph, kernel_devices()[0]), sample_inputs()), results, {.epsilons = 64});
  }
}

TEST_CASE("a bundle of version 1 opens, and runs on every device") {
  const Bundle bundle = Bundle::load(fixture("bundle-v1.kerf"));
  CHECK(bundle.archs() == std::vector<std::string>{"sm_75", "sm_90"});
  check_contains(bundle.explain(), "n = 64 (1..4096)");
  for (const Device device : all_devices()) check_times(bundle.program(device), 2);
}

// Into the working folder, since a stored fixture must never change.
TEST_CASE("write fixtures of the current versions" * doctest::skip()) {
  sample_graph().save("graph.json");
  precompile(times(2), {"sm_75", "sm_90"}, {.profiles = {{{"n", 1, 64, 4096}}}}).save("bundle.kerf");
}

}  // namespace
}  // namespace kerf::test
