// Compares the generated kernels with the reference device on random graphs.
//
// KERF_FUZZ_SEED and KERF_FUZZ_COUNT choose the graphs. A failure is shrunk and saved in the current folder
// as fuzz-SEED/, which stays a test once it is moved to tests/fuzz/cases/.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "fuzz/random_graph.hpp"
#include "fuzz/shrink.hpp"
#include "harness/examples.hpp"
#include "harness/process.hpp"
#include "support/files.hpp"

namespace kerf::test {
namespace {

constexpr std::uint64_t usual_count = 200;

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const auto text = environment(name);
  return text ? std::stoull(*text) : fallback;
}

/// Planning may find that no size of the profile meets the graph's conditions. A run with no profile must
/// agree.
std::optional<Program> compile_if_runnable(const Trial& trial, Device device) try {
  return compile(trial.graph, device, trial.options);
} catch (const ArgumentError&) {
  CHECK_THROWS_AS(run(compile(trial.graph, Device::cpu()), trial.inputs()), ArgumentError);
  return std::nullopt;
}

/// Leaves the trial that failed in `random`. Counts the runs that the graph accepted.
std::optional<Fault> try_graph(RandomGraph& random, Device device, bool with_nvrtc, int& runs) try {
  random.draw_run(Layout::dense);
  const Trial& trial = random.trial;
  const std::optional<Program> program = compile_if_runnable(trial, device);
  if (!program) return std::nullopt;
  const Program reference = compile(trial.graph, Device::cpu(), trial.options);
  if (with_nvrtc) precompile(trial.graph, {"sm_90"}, trial.options);
  for (const Layout layout :
       {Layout::dense, Layout::dense, random.one_of<Layout>({all_layouts.begin() + 1, all_layouts.end()})}) {
    random.draw_run(layout);
    try {
      if (auto fault = compare(trial, reference, *program)) return fault;
    } catch (const ArgumentError&) {
      continue;  // These sizes break one of the graph's conditions, as a select from an empty axis does.
    }
    // With garbage for descriptors and indices, a run must still end and keep to its own memory.
    const Faults ignored(device);
    if (++runs % 3 == 0 && random.spoil_indices()) run(*program, trial.inputs(), layout, &ignored);
  }
  return std::nullopt;
} catch (const std::exception& error) {
  return Fault{"", error.what()};
}

void check_seed(std::uint64_t seed, Device device, int& runs) {
  INFO("KERF_FUZZ_SEED=", seed, " on ", device.name());
  RandomGraph random(seed);
  // One in a few also goes through NVRTC, which knows nothing of the emulator's header.
  const std::optional<Fault> fault = try_graph(random, device, !has_gpu() && seed % 8 == 0, runs);
  CHECK_MESSAGE(!fault, fault.value_or(Fault()).text.substr(0, 600), "\n", random.log);
  if (!fault || setting("KERF_FUZZ_SHRINK", 1) == 0) return;
  const auto fails_alike = [&](const Trial& trial) {
    const std::optional<Fault> found = find_fault(trial, device);
    return found && found->output.empty() == fault->output.empty();
  };
  const std::string folder = fmt::format("fuzz-{}", seed);
  shrink(random.trial, fails_alike).save(folder);
  MESSAGE("shrunk to ", folder);
}

TEST_CASE("random graphs give the reference's results") {
  const std::uint64_t first = setting("KERF_FUZZ_SEED", 0);
  const std::uint64_t count = setting("KERF_FUZZ_COUNT", usual_count);
  for (const Device& device : kernel_devices()) {
    int runs = 0;
    for (std::uint64_t done = 0; done < count;) {
      check_seed(first + done++, device, runs);
      // A long run may be stopped at any time.
      if (count > usual_count) fmt::print(stderr, "{} graphs tried on {}\n", done, device.name());
    }
    CHECK(std::cmp_greater_equal(runs, count / 2));
  }
}

TEST_CASE("many more random graphs are planned, which takes no compiler") {
  const std::uint64_t first = setting("KERF_FUZZ_SEED", usual_count);
  for (std::uint64_t seed = first; seed < first + setting("KERF_FUZZ_COUNT", 2 * usual_count); ++seed) {
    RandomGraph random(seed);
    random.draw_run(Layout::dense);
    INFO("KERF_FUZZ_SEED=", seed, "\n", random.log);
    if (const auto reference = compile_if_runnable(random.trial, Device::cpu()))
      CHECK_NOTHROW(reference->explain());
  }
}

TEST_CASE("the graphs that once failed give the reference's results") {
  for (const auto& entry : std::filesystem::directory_iterator(in_repository("tests/fuzz/cases"))) {
    if (!entry.is_directory()) continue;
    const Trial trial = Trial::load(entry.path());
    for (const Device& device : kernel_devices()) {
      const std::optional<Fault> fault = compare(trial, compile(trial.graph, Device::cpu(), trial.options),
                                                 compile(trial.graph, device, trial.options));
      CHECK_MESSAGE(!fault, entry.path().filename().string(), ": ", fault.value_or(Fault()).text);
    }
    if (!has_gpu()) CHECK_NOTHROW(precompile(trial.graph, {"sm_90"}, trial.options));
  }
}

TEST_CASE("a failure shrinks to the op that causes it, and its files repeat it") {
  Trial trial{.graph = {},
              .options = small_tiles(),
              .tensors = {{"x", counting(f32, {2, 3})}},
              .layout = Layout::padded};
  const Value x = trial.graph.input("x", f32, {trial.graph.dim("n"), 3});
  trial.numbers["n"] = 2;
  trial.graph.output("other", x + 1);
  trial.graph.output("y", amax(cumsum(flip(x, 1) * 2, 1) - 1, 0));
  const auto nodes_of = [](const Trial& t) { return dsl::ValueAccess::graph(t.graph)->live_nodes(); };
  const auto has_scan = [&](const Trial& t) {
    return std::ranges::count(nodes_of(t), dsl::Op::scan, &dsl::Node::op) > 0;
  };

  const ScratchFolder folder;
  shrink(trial, has_scan).save(folder.path());
  const Trial small = Trial::load(folder.path());
  // The input, the scan and its result.
  CHECK(std::ranges::count(nodes_of(small), 2, &dsl::Node::rank) == 3);
  CHECK(small.layout == Layout::padded);
  CHECK(small.options.schedule.small_tiles);
  check_results(run_reference(small.graph, small.inputs()),
                {{"y", HostTensor(f32, {2, 3}, {4, 6, 6, 10, 18, 24})}});
}

}  // namespace
}  // namespace kerf::test
