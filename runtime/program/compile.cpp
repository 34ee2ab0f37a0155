// From a graph to a Program.
#include <fmt/core.h>

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "runtime/access.hpp"
#include "runtime/cache/plan_cache.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/deferred_kernel.hpp"
#include "runtime/program/profiles.hpp"
#include "runtime/tuning/tuning.hpp"
#include "runtime/warnings.hpp"

namespace kerf {
namespace runtime {
namespace {

std::vector<Binary> gpu_code(const Plans& plans, Device gpu, const Options& options) {
  const int own_arch = Access::backend(gpu).arch();
  const auto [arch, needs_ptx] = nvrtc_target(own_arch);
  if (needs_ptx) {
    const std::string lack = fmt::format("NVRTC {} does not know {}", nvrtc_version(), arch_name(own_arch));
    require_compiling(options, lack + ", so the driver would compile PTX");
    warn_once(fmt::format("{}; the driver compiles its PTX for {}, which a newer NVRTC would spare", lack,
                          arch_name(arch)));
  }
  return parts_of(compile_all(compile_jobs(plans, *nvrtc_toolchain(arch, options.fast_math)), options),
                  needs_ptx ? &GpuCode::ptx : &GpuCode::cubin);
}

/// Gives whether there are any.
bool keep_only_promises(dsl::GraphData& checked) {
  const auto promises = std::ranges::count_if(checked.live_nodes(), [](const dsl::Node* node) {
    return node->op == dsl::Op::scatter && node->unique;
  });
  checked.checks.erase(checked.checks.begin(), checked.checks.end() - promises);
  checked.outputs.clear();
  checked.updates.clear();
  return promises > 0;
}

std::unique_ptr<const Executor> make_executor(const dsl::GraphRef& graph,
                                              std::vector<codegen::Request> requests, Device device,
                                              const Options& options, std::optional<Prebuilt>& built) {
  if (!Access::backend(device).runner()) return nullptr;
  if (!built) {
    if (options.tuning) tune(graph, requests, options, {Access::backend(device).arch()}, device);
    built = build_for(device, cached_plans(*graph, requests, options), options);
  }
  return std::make_unique<const Executor>(*graph, std::move(built->plans), built->binaries, device, options);
}

}  // namespace

Compiled::Compiled(dsl::GraphRef snapshot, Device target, const Options& options,
                   std::optional<Prebuilt> built)
    : graph(std::move(snapshot)),
      device(target),
      requests(make_requests(*graph, options, Access::backend(device).arch())),
      signature(*graph, requests, device),
      executor(make_executor(graph, requests, device, options, built)),
      is_checked(options.checked) {
  // The emulator runs the kernels of a GPU, and leaves to the interpreter what only a checked run has them
  // find.
  const bool checks_promises = executor && !device.is_cuda() && !is_checked;
  const dsl::GraphRef checked = dsl::with_data_checks(*graph, checks_promises ? dsl::Checking::promises
                                                              : executor      ? requests[0].checking
                                                                              : dsl::Checking::thorough);
  if (!checked->checks.empty()) reporter = Reporter::make(dsl::CheckMessages(*checked), device);
  if (!executor || (checks_promises && keep_only_promises(*checked))) interpreted = checked;
  if (executor) {
    for (const std::string& line : executor->unoptimised()) warn(line);
  } else if (built) {
    reference_plans_ = std::move(built->plans);
  }
}

const Plans& Compiled::plans() const {
  if (executor) return executor->plans();
  const std::lock_guard lock(planning_);
  if (reference_plans_.empty()) reference_plans_ = make_plans(*graph, requests);
  return reference_plans_;
}

Prebuilt build_for(Device device, Plans plans, const Options& options) {
  const Backend& backend = Access::backend(device);
  std::vector<Binary> binaries =
      device.is_cuda() ? gpu_code(plans, device, options)
                       : compile_certain_kernels(plans, *backend.runner()->toolchain(), options);
  return {std::move(plans), std::move(binaries)};
}

Program compile_graph(dsl::GraphRef graph, Device device, const Options& options,
                      std::optional<Prebuilt> built) {
  return Access::make<Program>(
      std::make_shared<const Compiled>(std::move(graph), device, options, std::move(built)));
}

dsl::GraphRef freeze(const Graph& graph) {
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  if (data.outputs.empty() && data.updates.empty())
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
