#include "runtime/function/saved_plan.hpp"

#include <fmt/core.h>

#include "dsl/file/graph_file.hpp"
#include "runtime/access.hpp"
#include "runtime/backends/cuda/versions.hpp"
#include "runtime/bundle/bundle_file.hpp"
#include "runtime/warnings.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

std::optional<BundleData> read_plan(const std::filesystem::path& plan, const Options& options) {
  std::error_code ignored;
  const std::string bytes = std::filesystem::exists(plan, ignored) ? load_file(plan) : "";
  if (bytes.empty()) return std::nullopt;
  if (!looks_like_bundle(bytes))
    throw FileError(fmt::format("the plan {} is no kerf bundle, and is left as it is; name another path",
                                quote(plan.string())));
  try {
    return read_bundle(bytes, options);
  } catch (const FileError& error) {
    warn(fmt::format("the plan {} is built again: {}", quote(plan.string()), error.what()));
    return std::nullopt;
  }
}

/// Why the saved plan is of another program, or nothing.
std::string_view difference(const std::optional<BundleData>& saved, const dsl::GraphData& graph,
                            const Options& options) {
  if (!saved) return "is missing or damaged";
  const auto text = [](const dsl::GraphData& data) { return dsl::write_graph(data, dsl::Places::left_out); };
  if (text(*saved->graph) != text(graph)) return "holds another graph, or other constants";
  if (kept_options(saved->options) != kept_options(options)) return "has other profiles or options";
  return saved->is_outdated() ? "is of another version of kerf" : "";
}

/// Whether it has cubins that this GPU and its driver run.
bool serves(const BundleData& saved, Device gpu) {
  return driver_runs(CudaVersion::parse(saved.nvrtc_version)) &&
         !cubin_archs_for(Access::backend(gpu).arch(), saved.archs()).empty();
}

}  // namespace

Program load_or_build(const std::filesystem::path& plan, const dsl::GraphRef& graph, Device device,
                      const Options& options) {
  std::optional<BundleData> saved = read_plan(plan, options);
  std::string_view why = difference(saved, *graph, options);
  std::set<int> archs;
  if (why.empty()) {
    saved->graph = graph;  // Its calls may stand on other lines by now.
    if (!device.is_cuda() || serves(*saved, device))
      return Access::make<Bundle>(std::make_shared<const BundleData>(*std::move(saved))).program(device);
    why = "has no kernels for this GPU and driver";
    // Machines with different GPUs may share one path.
    archs = saved->archs();
  }
  try {
    if (device.is_cuda()) {
      // Another machine's NVRTC may have known architectures that this one does not.
      std::erase_if(archs, [](int arch) { return !nvrtc_archs().contains(arch); });
      archs.insert(nvrtc_target(Access::backend(device).arch()).arch);
    }
    const Bundle bundle = make_bundle(graph, archs, options, device);
    Program program = bundle.program(device);
    bundle.save(plan);
    return program;
  } catch (const CompileError& error) {
    throw CompileError(
        fmt::format("the plan {} {}, and building it failed: {}", quote(plan.string()), why, error.what()));
  }
}

}  // namespace kerf::runtime
