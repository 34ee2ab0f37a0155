// Compares the generated kernels with the reference device on random graphs.
//
// KERF_FUZZ_SEED and KERF_FUZZ_COUNT choose the graphs. With a count of 1 a failure also shows the plan.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "fuzz/random_graph.hpp"
#include "runtime/files.hpp"

namespace kerf::test {
namespace {

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const auto text = runtime::environment(name);
  return text ? std::stoull(*text) : fallback;
}

/// Empty if the graph's kernels agree with the reference. Counts the runs that the graph accepted.
std::string find_fault(RandomGraph& random, Device device, int& runs) {
  const Program reference = compile(random.graph, Device::cpu(), random.options);
  const Program program = compile(random.graph, device, random.options);
  for (const Layout layout :
       {Layout::dense, Layout::dense, random.one_of<Layout>({all_layouts.begin() + 1, all_layouts.end()})}) {
    const Inputs inputs = random.draw_inputs();
    Results expected;
    try {
      expected = run(reference, inputs);
    } catch (const ArgumentError&) {
      continue;  // These sizes break one of the graph's conditions, as a select from an empty axis does.
    }
    ++runs;
    for (const auto& [name, actual] : run(program, inputs, layout)) {
      const std::string fault = difference(actual, expected.at(name));
      if (!fault.empty()) return fmt::format("{}, {}: {}", name, name_of(layout), fault);
    }
  }
  return "";
}

void check_seed(std::uint64_t seed, Device device, bool with_plan, int& runs) {
  RandomGraph random(seed);
  std::string fault;
  try {
    fault = find_fault(random, device, runs);
    if (!fault.empty() && with_plan)
      fault += "\n" + compile(random.graph, device, random.options).explain({.source = true});
    // One in a few also goes through NVRTC, which knows nothing of the emulator's header.
    if (!has_gpu() && seed % 4 == 0) precompile(random.graph, {"sm_90"}, random.options);
  } catch (const Error& error) {
    fault = error.what();
  }
  CHECK_MESSAGE(fault.empty(), "KERF_FUZZ_SEED=", seed, " on ", device.name(), ": ",
                with_plan ? fault : fault.substr(0, 600), "\n", random.log);
}

TEST_CASE("random graphs give the reference's results") {
  const std::uint64_t first = setting("KERF_FUZZ_SEED", 0);
  const std::uint64_t count = setting("KERF_FUZZ_COUNT", 120);
  for (const Device& device : kernel_devices()) {
    int runs = 0;
    for (std::uint64_t seed = first; seed < first + count; ++seed) check_seed(seed, device, count == 1, runs);
    CHECK(std::cmp_greater_equal(runs, count / 2));
  }
}

}  // namespace
}  // namespace kerf::test
