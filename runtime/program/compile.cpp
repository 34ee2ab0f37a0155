// From a graph to a Program.
#include "dsl/ops/build.hpp"
#include "runtime/access.hpp"
#include "runtime/cache/plan_cache.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "runtime/tuning/tuning.hpp"

namespace kerf {
namespace runtime {
namespace {

std::vector<Binary> gpu_binaries(const Plans& plans, int arch, const Options& options) {
  // Opening NVRTC takes longer than all else in a start from a warm cache.
  if (const auto unopened = unopened_nvrtc_toolchain(arch, options.fast_math)) {
    if (auto binaries = find_all_on_disk(compile_jobs(plans, *unopened), options))
      return *std::move(binaries);
  }
  return compile_all(compile_jobs(plans, *nvrtc_toolchain(arch, options.fast_math)), options);
}

std::unique_ptr<const Executor> make_executor(const dsl::GraphRef& graph,
                                              std::vector<codegen::Request> requests, Device device,
                                              const Options& options, std::optional<Prebuilt>& built) {
  if (!Access::backend(device).runner()) return nullptr;
  if (!built) {
    if (options.tuning) tune(graph, requests, options, {Access::backend(device).arch()}, device);
    built = build_for(device, cached_plans(*graph, requests, options), options);
  }
  return std::make_unique<const Executor>(*graph, std::move(built->plans), built->binaries, device);
}

}  // namespace

Compiled::Compiled(dsl::GraphRef snapshot, Device target, const Options& options,
                   std::optional<Prebuilt> built)
    : graph(std::move(snapshot)),
      device(target),
      requests(make_requests(*graph, options)),
      signature(*graph, requests, device),
      executor(make_executor(graph, requests, device, options, built)),
      checker(options.checked ? std::make_unique<const Checker>(*graph, device, options,
                                                                built ? built->probe.get() : nullptr)
                              : nullptr) {}

Prebuilt build_for(Device device, Plans plans, const Options& options) {
  const Backend& backend = Access::backend(device);
  std::vector<Binary> binaries =
      device.is_cuda() ? parts_of(gpu_binaries(plans, backend.arch(), options), &GpuCode::cubin)
                       : compile_all(compile_jobs(plans, *backend.runner()->toolchain()), options);
  return {std::move(plans), std::move(binaries)};
}

Program compile_graph(dsl::GraphRef graph, Device device, const Options& options,
                      std::optional<Prebuilt> built) {
  return Access::make<Program>(
      std::make_shared<const Compiled>(std::move(graph), device, options, std::move(built)));
}

dsl::GraphRef freeze(const Graph& graph) {
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  if (data.outputs.empty())
    throw GraphError("compile: the graph has no outputs; name them with Graph::output");
  return dsl::snapshot(data);
}

}  // namespace runtime

Program compile(const Graph& graph, Device device, const Options& options) {
  return runtime::compile_graph(runtime::freeze(graph), device, options);
}

Program compile(const Graph& graph, const Options& options) {
  return compile(graph, Device::cuda(), options);
}

}  // namespace kerf
