// From a graph to a Program.
#include "dsl/build.hpp"
#include "runtime/access.hpp"
#include "runtime/compiled.hpp"
#include "runtime/profiles.hpp"

namespace kerf {
namespace runtime {
namespace {

std::unique_ptr<const Executor> make_executor(const dsl::GraphData& graph,
                                              const std::vector<codegen::Request>& requests, Device device,
                                              const Options& options, std::optional<Prebuilt> built) {
  const KernelRunner* runner = Access::backend(device).runner();
  if (!runner) return nullptr;
  if (!built) {
    built = Prebuilt{make_plans(graph, requests), {}};
    built->binaries = compile_all(compile_jobs(built->plans, *runner->toolchain()), options.cache_dir);
  }
  return std::make_unique<const Executor>(graph, std::move(built->plans), built->binaries, device);
}

}  // namespace

Compiled::Compiled(dsl::GraphRef snapshot, Device target, const Options& options,
                   std::optional<Prebuilt> built)
    : graph(std::move(snapshot)),
      device(target),
      requests(make_requests(*graph, options)),
      signature(*graph, requests, device),
      executor(make_executor(*graph, requests, device, options, std::move(built))),
      checker(options.checked ? std::make_unique<const Checker>(*graph, device, options) : nullptr) {}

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
