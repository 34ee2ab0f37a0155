// From a graph to a Program.
#include "dsl/build.hpp"
#include "runtime/access.hpp"
#include "runtime/compiled.hpp"
#include "runtime/profiles.hpp"
#include "runtime/tuning.hpp"

namespace kerf {
namespace runtime {
namespace {

std::unique_ptr<const Executor> make_executor(const dsl::GraphRef& graph,
                                              std::vector<codegen::Request> requests, Device device,
                                              const Options& options, std::optional<Prebuilt>& built) {
  if (!Access::backend(device).runner()) return nullptr;
  if (!built) {
    if (options.tuning) tune(graph, requests, options, {Access::backend(device).arch()}, device);
    built = build_for(device, make_plans(*graph, requests), options);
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
  const auto toolchain =
      device.is_cuda() ? nvrtc_toolchain(backend.arch(), options.fast_math) : backend.runner()->toolchain();
  std::vector<Binary> binaries = compile_all(compile_jobs(plans, *toolchain), options);
  if (device.is_cuda()) binaries = parts_of(binaries, &GpuCode::cubin);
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
