// Compiling ahead of time, with no GPU.
#include "kerf/kerf.hpp"
#include "runtime/kernel_cache.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"
#include "support/run.hpp"

namespace kerf::test {
namespace {

Graph doubled() {
  Graph graph;
  graph.output("y", graph.input("x", f32, {graph.dim("n")}) * 2);
  return graph;
}

void check_doubles(const Program& program) {
  check_results(run(program, {{"x", counting(f32, {3})}}), {{"y", vector_of(f32, {0, 2, 4})}});
}

TEST_CASE("precompile fills the cache for each architecture") {
  const ScratchFolder folder;
  const Options options{.cache_dir = folder.path()};
  const Bundle bundle = precompile(doubled(), {"sm_90", "sm_80"}, options);
  CHECK(bundle.archs() == std::vector<std::string>{"sm_80", "sm_90"});
  check_contains(bundle.explain(), "kernel 1");

  runtime::forget_memory_cache();
  const std::uint64_t compiles = cache_counters().compiles;
  const std::size_t bytes_of_one = precompile(doubled(), {"sm_80"}, options).code_bytes();
  CHECK(cache_counters().compiles == compiles);
  CHECK(bytes_of_one > 0);
  CHECK(bytes_of_one < bundle.code_bytes());
}

TEST_CASE("a bundle gives programs that outlive it, and on a GPU compile nothing") {
  for (const Device device : all_devices()) {
    std::optional<Bundle> bundle = precompile(doubled(), {"sm_75", "sm_80", "sm_90", "sm_100", "sm_120"});
    const Graph graph = bundle->graph();
    const std::uint64_t compiles = cache_counters().compiles;
    const Program program = bundle->program(device);
    if (device.is_cuda()) CHECK(cache_counters().compiles == compiles);
    bundle.reset();
    check_doubles(program);
    check_doubles(compile(graph, device));
  }
}

TEST_CASE("precompile needs real architectures") {
  CHECK_REFUSED(precompile(doubled(), {}), ArgumentError, "at least one architecture");
  CHECK_REFUSED(precompile(doubled(), {"hopper"}), ArgumentError, "hopper");
  CHECK_REFUSED(precompile(doubled(), {"sm_10"}), Error, "sm_10");
}

}  // namespace
}  // namespace kerf::test
