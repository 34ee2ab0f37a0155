#include "host_costs.hpp"

#include <chrono>
#include <ctime>
#include <set>

#include "dsl/ops/build.hpp"
#include "measure.hpp"
#include "runtime/arguments/sizes.hpp"
#include "runtime/backends/cuda/nvrtc.hpp"
#include "runtime/program/plans.hpp"
#include "runtime/program/profiles.hpp"

namespace kerf::bench {
namespace {

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

HostCosts measure_host_costs(const Entry& entry) {
  const auto nvrtc = runtime::nvrtc_toolchain(90);
  nvrtc->compile("");  // The first call loads it.

  const double start = processor_seconds();
  const Workload workload = entry.make();
  const dsl::GraphData& graph = *dsl::ValueAccess::graph(workload.graph);
  const runtime::Plans plans =
      runtime::make_plans(graph, runtime::make_requests(graph, {.profiles = {workload.profile}}));
  const double planned = processor_seconds();
  std::set<std::string> sources;
  for (const codegen::Kernel& kernel : plans[0].kernels)
    sources.insert({kernel.fast.source, kernel.general.source});
  for (const std::string& source : sources) nvrtc->compile(source);

  Dim input_bytes = 0;
  for (const auto& [name, node] : graph.inputs)
    input_bytes = input_bytes + dsl::product(node->shape) * size_of(node->dtype);
  const Sizes bytes = workload.sizes_of({input_bytes, plans[0].alternatives[0].workspace_bytes});
  return {planned - start, processor_seconds() - planned, plans[0].kernels.size(), bytes[0], bytes[1]};
}

FirstCall measure_first_call(const Workload& workload, Device device) {
  // Drawing the inputs also loads NVRTC.
  Args args = workload.scalars;
  for (const Input& input : workload.inputs) args.emplace_back(input.name, input.draw(device));

  const std::uint64_t earlier = cache_counters().compiles;
  const auto start = std::chrono::steady_clock::now();
  const Outputs outputs = compile(workload.graph, device, options_for(workload))(args);
  device.synchronize();
  return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
          cache_counters().compiles - earlier};
}

}  // namespace kerf::bench
