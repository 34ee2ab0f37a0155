// Tuning, with a clock that says what the test wants.
#include "runtime/tuning/tuning.hpp"

#include <algorithm>
#include <future>

#include "files/emulated_gpu.hpp"
#include "files/samples.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "runtime/access.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "runtime/tuning/timings.hpp"
#include "support/disk.hpp"

namespace kerf::test {
namespace {

/// Long enough that a thread's share of it is a choice.
constexpr std::int64_t length = 1 << 21;

struct TuningFixture {
  /// The winner of each profile, where each variation takes this long.
  std::vector<int> tune(const Reals& durations, Device device = Device::emulator(), int arch = 0) {
    const dsl::GraphRef frozen = runtime::freeze(graph);
    std::vector<codegen::Request> requests = runtime::make_requests(*frozen, options);
    timings = 0;
    runtime::tune(frozen, requests, options, {arch}, device,
                  [&](const runtime::TimingTrial& trial, int runs) {
                    CHECK(runs == options.tuning->avg_timing);
                    // Every second timing is disturbed, and more so for the faster schedules.
                    const double duration = durations.at(trial.variation);
                    return duration + (timings++ % 2 == 1 ? 100 / duration : 0);
                  });
    std::vector<int> winners;
    std::ranges::transform(requests, std::back_inserter(winners), &codegen::Request::variation);
    return winners;
  }

  std::string untuned_plan() const {
    return precompile(graph, {"sm_90"}, {.profiles = options.profiles}).explain();
  }

  ScratchFolder folder;
  Graph graph = times(2);
  Options options{.profiles = {{{"n", 1, length, length}}},
                  .cache_dir = folder.path() / "cache",
                  .tuning = Tuning{.min_timing = 2, .avg_timing = 3}};
  int timings = 0;
};

TEST_CASE_FIXTURE(TuningFixture, "the fastest schedule wins, and later builds take it without timing") {
  CHECK(tune({4, 2, 3, 3}) == std::vector{1});
  CHECK(timings >= 4);
  options.tuning->avg_timing = 50;
  CHECK(tune({1, 2, 3, 3}) == std::vector{1});
  CHECK(timings == 0);
  const Program tuned = compile(graph, Device::emulator(), options);
  CHECK(tuned.explain() != untuned_plan());
  check_times(tuned, 2);

  // Each profile has a winner of its own, and noise does not unseat the heuristics.
  options.profiles.push_back({{"n", 2, length, length}});
  CHECK(tune({100, 99, 99, 99}) == std::vector{1, 0});

  Cache(options).prune(0);
  CHECK(runtime::known_winners(options).size() == 2);
  Cache(options).clear();
  CHECK(runtime::known_winners(options).empty());
}

TEST_CASE_FIXTURE(TuningFixture, "a timing cache from a GPU tunes a bundle on a machine with none") {
  struct IdleGpu : runtime::Backend, runtime::KernelRunner {
    std::string name() const override { return "idle"; }
    int arch() const override { return 90; }
    const KernelRunner* runner() const override { return this; }
    std::unique_ptr<runtime::Toolchain> toolchain() const override { return nullptr; }
    std::unique_ptr<runtime::LoadedKernel> load(const std::string&, const std::string&) const override {
      return nullptr;
    }
  } idle;
  if (Device::cuda_count() == 0)
    CHECK_REFUSED(precompile(graph, {"sm_90"}, options), DeviceError,
                  "tuning needs a GPU, or a timing cache");
  options.tuning->timing_cache = folder.path() / "timings";
  CHECK(tune({4, 2, 3, 3}, runtime::Access::make<Device>(&idle), 90) == std::vector{1});

  options.cache_dir = folder.path() / "another";
  const Bundle built = precompile(graph, {"sm_80", "sm_90"}, options);
  CHECK(built.explain() != untuned_plan());
  built.save(folder.path() / "tuned.kerf");
  const Bundle loaded = Bundle::load(folder.path() / "tuned.kerf");
  EmulatedGpu gpu(90);
  gpu.learn(built);
  for (const Device device : {gpu.device(), Device::emulator()}) {
    CHECK(loaded.program(device).explain() == built.explain());
    check_times(loaded.program(device), 2);
  }
}

TEST_CASE_FIXTURE(TuningFixture, "those who tune at once agree on the first winner, and lose none") {
  options.tuning->timing_cache = folder.path() / "timings";
  std::vector<std::future<int>> shared(8);
  for (int i = 0; i < 8; ++i) {
    shared[i] = std::async(std::launch::async, [this, i] {
      return runtime::keep_winners({{"shared", i % 4}, {std::to_string(i), 1}}, options).at("shared");
    });
  }
  for (const auto& winner : shared) winner.wait();
  const runtime::Winners kept = runtime::parse_winners(load_file(options.tuning->timing_cache));
  CHECK(kept.size() == 9);
  for (auto& winner : shared) CHECK(winner.get() == kept.at("shared"));
}

TEST_CASE_FIXTURE(TuningFixture,
                  "the real clock tunes a ragged scan, and a second build gives the same bits") {
  Graph ragged;
  const Segments rays = Segments::from_offsets(ragged.input("offsets", i32, {5}));
  ragged.output("y", cumsum(ragged.input("x", f32, {ragged.dim("n")}), rays) * ragged.scalar("gain", f32));
  const Inputs inputs{
      {"x", uniform(f32, {9000}, 1)}, {"offsets", vector_of(i32, {0, 1, 5000, 5000, 9000})}, {"gain", 2}};
  options.profiles = {{{"n", 1, 9000, 1 << 20}}};
  const Device device = kernel_devices().back();
  const Results first = run(compile(ragged, device, options), inputs);
  check_results(first, run_reference(ragged, inputs), {.epsilons = 8, .scale = 100});
  options.no_compile = true;
  CHECK(bit_difference(run(compile(ragged, device, options), inputs).at("y"), first.at("y")) == "");
  CHECK(runtime::known_winners(options).size() == 1);
}

TEST_CASE_FIXTURE(TuningFixture, "tuning refuses what it cannot use, and spares a file that is not its own") {
  options.tuning->timing_cache = folder.path() / "theirs";
  save_file(options.tuning->timing_cache, "ptrt");
  CHECK_REFUSED(tune({}), FileError, "theirs\" is no timing cache that this kerf can read");
  CHECK(load_file(options.tuning->timing_cache) == "ptrt");
  options.tuning = Tuning{.avg_timing = 0};
  CHECK_REFUSED(tune({}), ArgumentError, "each must be from 1 to");
  options.tuning = Tuning{};
  options.profiles.clear();
  CHECK_REFUSED(tune({}), ArgumentError, "no opt is given for \"n\"");
}

}  // namespace
}  // namespace kerf::test
