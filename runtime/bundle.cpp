#include "kerf/bundle.hpp"

#include <fmt/core.h>

#include <ranges>
#include <set>

#include "dsl/build.hpp"
#include "dsl/text.hpp"
#include "runtime/access.hpp"
#include "runtime/compiled.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/profiles.hpp"

namespace kerf {
using namespace runtime;

struct runtime::BundleData {
  dsl::GraphRef graph;
  Options options;
  std::vector<codegen::Request> requests;
  /// One plan serves all architectures.
  Plans plans;
  std::map<int, std::vector<Binary>> binaries;
};

Bundle precompile(const Graph& graph, const std::vector<std::string>& archs, const Options& options) {
  if (archs.empty()) throw ArgumentError("precompile: name at least one architecture, such as \"sm_90\"");
  std::map<int, std::unique_ptr<Toolchain>> toolchains;
  for (const std::string& name : archs) toolchains[parse_arch(name)] = nvrtc_toolchain(parse_arch(name));

  BundleData data{freeze(graph), options, {}, {}, {}};
  data.requests = make_requests(*data.graph, options);
  data.plans = make_plans(*data.graph, data.requests);
  std::vector<CompileJob> jobs;
  for (const auto& [arch, toolchain] : toolchains)
    std::ranges::copy(compile_jobs(data.plans, *toolchain), std::back_inserter(jobs));
  const std::vector<Binary> binaries = compile_all(jobs, options.cache_dir);
  const auto each = std::ssize(binaries) / std::ssize(toolchains);
  for (auto next = binaries.begin(); const auto& [arch, toolchain] : toolchains) {
    data.binaries[arch] = {next, next + each};
    next += each;
  }
  return Access::make<Bundle>(std::make_shared<const BundleData>(std::move(data)));
}

Program Bundle::program(Device device) const {
  if (!device.is_cuda()) return compile_graph(data_->graph, device, data_->options);
  // A cubin runs on its own major version, from its own minor one up.
  const int wanted = Access::backend(device).arch();
  for (const auto& [arch, binaries] : std::views::reverse(data_->binaries)) {
    if (arch / 10 == wanted / 10 && arch <= wanted)
      return compile_graph(data_->graph, device, data_->options, Prebuilt{data_->plans, binaries});
  }
  throw DeviceError(fmt::format("the bundle has kernels for {}, but {} needs sm_{}; precompile for that too",
                                join(archs(), ", "), device.name(), wanted));
}

Graph Bundle::graph() const {
  Graph copy;
  dsl::ValueAccess::graph(copy) = dsl::snapshot(*data_->graph);
  return copy;
}

std::vector<std::string> Bundle::archs() const {
  std::vector<std::string> names;
  names.reserve(data_->binaries.size());
  for (const auto& entry : data_->binaries) names.push_back(fmt::format("sm_{}", entry.first));
  return names;
}

std::size_t Bundle::code_bytes() const {
  std::set<Binary> distinct;
  for (const auto& entry : data_->binaries) distinct.insert(entry.second.begin(), entry.second.end());
  std::size_t bytes = 0;
  for (const Binary& binary : distinct) bytes += binary->size();
  return bytes;
}

std::string Bundle::explain(Explain options) const {
  return runtime::explain(*data_->graph, data_->requests, data_->plans, options.source);
}

}  // namespace kerf
