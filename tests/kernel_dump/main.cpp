// Writes the generated source of the benchmark's workloads and of random graphs into a folder, one file for
// each graph. scripts/diff-kernels compares two such folders.
#include <fmt/core.h>

#include <fstream>

#include "bench/workload.hpp"
#include "fuzz/random_graph.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"

namespace kerf::test {
namespace {

constexpr int random_graphs = 300;

void dump(const std::filesystem::path& file, const Graph& graph, const Options& options) {
  std::ofstream text(file);
  try {
    const dsl::GraphRef frozen = runtime::freeze(graph);
    for (const codegen::Plan& plan : runtime::make_plans(*frozen, runtime::make_requests(*frozen, options))) {
      for (const codegen::Kernel& kernel : plan.kernels) text << kernel.fast.source << kernel.general.source;
    }
  } catch (const ArgumentError&) {
    text << "// No size in the profile meets the graph's conditions.\n";
  }
}

void dump_all(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (const bench::Entry& entry : bench::all_workloads()) {
    const bench::Workload workload = entry.make();
    dump(folder / (entry.name + ".cu"), workload.graph, {.profiles = {workload.profile}});
  }
  for (int seed = 0; seed < random_graphs; ++seed) {
    const RandomGraph random(seed);
    dump(folder / fmt::format("seed-{}.cu", seed), random.trial.graph, random.trial.options);
  }
}

}  // namespace
}  // namespace kerf::test

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: kerf-kernel-dump FOLDER\n");
    return 2;
  }
  kerf::test::dump_all(argv[1]);
}
