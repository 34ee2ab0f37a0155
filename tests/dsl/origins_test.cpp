// Nodes remember the call that made them, and errors at the run name it.
#include <doctest/doctest.h>

#include <cmath>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/process.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

std::string here(int line) { return "origins_test.cpp:" + std::to_string(line) + ": "; }

TEST_CASE("a condition that fails at the run names its op and line, and suggests the cure") {
  Graph g;
  const Value x = g.input("x", f32, {g.dim("rows"), g.dim("columns")});
  const int line = __LINE__ + 1;
  g.output("y", x - amax(x, 1));
  const ScratchFolder folder;
  g.save(folder.path() / "graph.json");
  for (const Graph& graph : {g, Graph::load(folder.path() / "graph.json")}) {
    const auto refused = [&] { run_reference(graph, {{"x", HostTensor(f32, {2, 3})}}); };
    CHECK_REFUSED(refused(), ArgumentError, here(line).c_str());
    CHECK_REFUSED(refused(), ArgumentError, "- needs rows == columns");
    CHECK_REFUSED(refused(), ArgumentError, "may need unsqueeze, or a reduction {.keep = true}");
  }
}

TEST_CASE("a condition that no size in the profile meets fails at compile") {
  Graph g;
  const int line = __LINE__ + 1;
  g.output("y", reshape(g.input("x", f32, {g.dim("n")}), {-1, 4}));
  for (const Device device : all_devices()) {
    CHECK_REFUSED(compile(g, device, {.profiles = {{{"n", 5, 6, 7}}}}), ArgumentError, here(line).c_str());
    CHECK(compile(g, device, {.profiles = {{{"n", 5, 6, 8}}}})
              .output_shape("y", {{"x", View(nullptr, f32, {8})}}) == Sizes{2, 4});
  }
}

Graph ragged_sum(Where where) {
  Graph g;
  g.output("y",
           cumsum(g.input("x", f32, {4}), Segments::from_offsets(g.input("offsets", i32, {3})), {}, where));
  return g;
}

TEST_CASE("lines stay out of the kernels, and folders out of a bundle") {
  const Bundle bundle = precompile(ragged_sum({"/home/someone/model.cpp", 12}), {"sm_90"});
  const std::vector<std::byte> bytes = bundle.to_bytes();
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  CHECK(text.find("someone") == std::string_view::npos);
  const Inputs bad{{"x", HostTensor(f32, {4})}, {"offsets", vector_of(i32, {0, 3, 1})}};
  CHECK_REFUSED(run(Bundle::from_bytes(bytes).program(Device::cpu()), bad), DataError,
                "model.cpp:12: cumsum: bad offsets");

  const std::uint64_t compiles = cache_counters().compiles;
  precompile(ragged_sum({"elsewhere.cpp", 99}), {"sm_90"});
  CHECK(cache_counters().compiles == compiles);
}

}  // namespace
}  // namespace kerf::test
