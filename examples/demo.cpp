// The whole way through kerf: a graph of split, cat and a segmented scan is precompiled, run,
// checked and explained.
#include "example.hpp"

using namespace kerf;

namespace {

constexpr int width = 16;

/// Each row is an event of some user: 4 amounts, 4 gates and 8 other features. The result has the
/// features first, and then the user's running total of the gated amounts.
Graph running_totals() {
  Graph graph;
  const Value events = graph.input("events", f32, {graph.dim("n"), width});
  const Segments users = Segments::from_offsets(graph.input("offsets", i32, {graph.dim("users") + 1}));
  const auto [amounts, gates, features] = split(events, {4, 4, 8}, 1);
  graph.output("out", cat({features, cumsum(amounts * sigmoid(gates), users)}, 1));
  return graph;
}

std::vector<double> with_loops(const std::vector<float>& events, const std::vector<int>& offsets) {
  std::vector<double> out;
  for (std::size_t user = 0; user + 1 < offsets.size(); ++user) {
    std::vector<double> totals(4);
    for (std::ptrdiff_t row = offsets[user]; row < offsets[user + 1]; ++row) {
      const auto event = events.begin() + row * width;
      for (int i = 0; i < 4; ++i) totals[i] += event[i] / (1 + std::exp(-double{event[4 + i]}));
      out.insert(out.end(), event + 8, event + width);
      out.insert(out.end(), totals.begin(), totals.end());
    }
  }
  return out;
}

void demo(Device device) {
  // Precompiling needs no GPU, and the kernels serve every n and every count of users in the profile.
  const Options options{.profiles = {{{"n", 0, 1'000'000, 10'000'000}, {"users", 0, 20'000, 100'000}}}};
  const Bundle bundle = precompile(running_totals(), {"sm_90"}, options);
  const CacheCounters counters = cache_counters();
  std::cout << "Precompiled for sm_90: " << bundle.code_bytes() << " bytes of cubins (" << counters.compiles
            << " compiled, " << counters.disk_hits << " from the disk cache)\n";

  // On an sm_90 GPU this finds the precompiled kernels in the cache. On any other it compiles its own.
  const Program program = compile(bundle.graph(), device, options);
  if (device.is_cuda()) {
    std::cout << "Further kernels compiled for this GPU: " << cache_counters().compiles - counters.compiles
              << '\n';
  } else {
    std::cout << (Device::cuda_count() == 0 ? "No GPU was found, so" : "As asked,")
              << " the graph runs on the host, and the cubins are not run.\n";
  }

  for (const int users : {3, 200}) {
    const int n = 50 * users;
    const Args inputs = testing::random_inputs(bundle.graph(), {{"n", n}, {"users", users}}, device);
    const Outputs outputs = program(inputs);
    std::cout << "Ran " << n << " events of " << users << " users\n";
    example::check(
        "out", outputs["out"],
        with_loops(example::elements(inputs, "events"), example::elements<int>(inputs, "offsets")));
  }
  std::cout << '\n' << bundle.explain();
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, demo); }
