#include "kerf/bundle.hpp"

#include <ranges>
#include <set>

#include "dsl/ops/build.hpp"
#include "runtime/access.hpp"
#include "runtime/backends/cuda/versions.hpp"
#include "runtime/bundle/bundle_file.hpp"
#include "runtime/cache/plan_cache.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "runtime/tuning/tuning.hpp"
#include "runtime/warnings.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf {
namespace runtime {
namespace {

void compile_code(BundleData& data, const std::set<int>& archs) {
  std::vector<std::unique_ptr<Toolchain>> toolchains;
  std::vector<CompileJob> jobs;
  for (const int arch : archs) {
    const Toolchain& toolchain = *toolchains.emplace_back(nvrtc_toolchain(arch, data.options.fast_math));
    std::ranges::copy(compile_jobs(data.plans_for(arch), toolchain), std::back_inserter(jobs));
  }
  const std::vector<Binary> binaries = compile_all(jobs, data.options);
  data.nvrtc_version = nvrtc_version();
  for (std::size_t first = 0; const int arch : archs) {
    const std::size_t each = variant_count(data.plans_for(arch));
    const auto own = std::span(binaries).subspan(std::exchange(first, first + each), each);
    data.cubins[arch] = parts_of(own, &GpuCode::cubin);
    // The newest PTX serves later GPUs best, and the oldest serves those that lie between.
    if (arch == *archs.begin() || arch == *archs.rbegin()) data.ptx[arch] = parts_of(own, &GpuCode::ptx);
  }
}

std::set<int> archs_of(const CodeByArch& code) {
  const auto archs = std::views::keys(code);
  return {archs.begin(), archs.end()};
}

Program program_from(const BundleData& data, const CodeByArch& code, int arch, Device gpu) {
  return compile_graph(data.graph, gpu, data.options, Prebuilt{data.plans_for(arch), code.at(arch)});
}

/// From the nearest cubins that the GPU accepts, else from the nearest PTX.
Program program_on_gpu(const BundleData& data, Device gpu) {
  require_driver_for(CudaVersion::parse(data.nvrtc_version), "the bundle was compiled by", "precompile with");
  const int wanted = Access::backend(gpu).arch();
  std::string lack = fmt::format("the bundle has kernels for {}, but {} needs {}",
                                 data.cubins.empty() ? "no GPU" : join(arch_names(data.archs()), ", "),
                                 gpu.name(), arch_name(wanted));
  for (const int arch : cubin_archs_for(wanted, data.archs())) {
    try {
      return program_from(data, data.cubins, arch, gpu);
    } catch (const CodeRefused& error) {
      lack = fmt::format("{}, which is {}, refused the bundle's kernels for {} ({})", gpu.name(),
                         arch_name(wanted), arch_name(arch), error.what());
    }
  }
  const auto arch = ptx_arch_for(wanted, archs_of(data.ptx));
  if (!arch) throw DeviceError(lack + "; precompile for that too");
  require_compiling(data.options, lack + ", for which the driver would compile its PTX");
  warn(lack + "; the driver compiles its PTX, which precompiling for that too would spare");
  return program_from(data, data.ptx, *arch, gpu);
}

std::vector<std::string> unoptimised_cubins(const BundleData& data) {
  std::vector<std::string> sentences;
  for (const auto& [arch, code] : data.cubins) {
    for (const std::string& sentence : unoptimised_kernels(data.plans_for(arch), code))
      sentences.push_back(fmt::format("for {}, {}", arch_name(arch), sentence));
  }
  return sentences;
}

}  // namespace

std::set<int> BundleData::archs() const { return archs_of(cubins); }

Bundle make_bundle(dsl::GraphRef graph, const std::set<int>& archs, const Options& options,
                   std::optional<Device> timed_on) {
  BundleData data;
  data.graph = std::move(graph);
  data.options = options;
  data.requests = make_requests(*data.graph, options, archs.empty() ? 0 : *archs.rbegin());
  if (options.tuning && (!timed_on || Access::backend(*timed_on).runner()))
    tune(data.graph, data.requests, options, archs.empty() ? std::set{0} : archs, timed_on);
  for (const int arch : archs.empty() ? std::set{0} : archs) {
    const codegen::Target& target = codegen::target_for(arch);
    if (data.plans.contains(target.first_arch)) continue;
    std::vector<codegen::Request> requests = data.requests;
    for (codegen::Request& request : requests) request.target = &target;
    data.plans[target.first_arch] = cached_plans(*data.graph, requests, options);
  }
  if (!archs.empty()) compile_code(data, archs);
  data.options.progress = nullptr;  // What it refers to need not outlive this call.
  return Access::make<Bundle>(std::make_shared<const BundleData>(std::move(data)));
}

}  // namespace runtime

using namespace runtime;

Bundle precompile(const Graph& graph, const std::vector<std::string>& archs, const Options& options) {
  if (archs.empty()) throw ArgumentError("precompile: name at least one architecture, such as \"sm_90\"");
  std::set<int> numbers;
  for (const std::string& name : archs) numbers.insert(parse_arch(name));
  Bundle bundle = make_bundle(freeze(graph), numbers, options);
  for (const std::string& line : unoptimised_cubins(Access::data(bundle))) warn(line);
  return bundle;
}

void Bundle::save(const std::filesystem::path& path) const { save_file(path, write_bundle(*data_)); }

Bundle Bundle::load(const std::filesystem::path& path, const Options& site) {
  const std::string bytes = load_file(path);
  return Bundle(std::make_shared<const BundleData>(reading(
      [&] { return "cannot load " + quote(path.string()); }, [&] { return read_bundle(bytes, site); })));
}

std::vector<std::byte> Bundle::to_bytes() const {
  const std::string file = write_bundle(*data_);
  const auto bytes = std::as_bytes(std::span(file));
  return {bytes.begin(), bytes.end()};
}

Bundle Bundle::from_bytes(std::span<const std::byte> bytes, const Options& site) {
  const std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return Bundle(std::make_shared<const BundleData>(
      reading([] { return "cannot load a bundle from memory"; }, [&] { return read_bundle(file, site); })));
}

Program Bundle::program(Device device) const {
  const BundleData& data = *data_;
  // The reference device takes only the size of the workspace from the plans, if there are any.
  if (!Access::backend(device).runner())
    return compile_graph(data.graph, device, data.options, Prebuilt{data.newest_plans(), {}});
  if (data.is_outdated()) {
    const std::string cause = "the bundle's plans are those of another version of kerf";
    try {
      Program rebuilt = compile_graph(data.graph, device, data.options);
      warn(cause + ", so it was built again from its graph; precompile it again to spare that");
      return rebuilt;
    } catch (const CompileError& error) {
      throw CompileError(fmt::format("{}, so it must be built again: {}", cause, error.what()));
    }
  }
  if (device.is_cuda()) return program_on_gpu(data, device);
  // The emulator plans afresh, since stored source may not suit this release's skeletons.
  return compile_graph(data.graph, device, data.options,
                       build_for(device, make_plans(*data.graph, data.requests), data.options));
}

Graph Bundle::graph() const {
  Graph copy;
  dsl::ValueAccess::graph(copy) = dsl::snapshot(*data_->graph);
  return copy;
}

Options Bundle::options() const { return data_->options; }

std::vector<std::string> Bundle::archs() const { return arch_names(data_->archs()); }
std::string Bundle::nvrtc_version() const { return data_->nvrtc_version; }

std::size_t Bundle::code_bytes() const {
  std::set<std::string_view> distinct;
  for (const auto& entry : data_->cubins) {
    for (const Binary& cubin : entry.second) distinct.insert(*cubin);
  }
  std::size_t bytes = 0;
  for (const std::string_view cubin : distinct) bytes += cubin.size();
  return bytes;
}

std::string Bundle::explain(Explain options) const {
  const BundleData& data = *data_;
  if (data.is_outdated())
    return runtime::explain(*data.graph, data.requests, make_plans(*data.graph, data.requests),
                            options.source);
  std::string text = runtime::explain(*data.graph, data.requests, data.newest_plans(), options.source);
  for (const std::string& line : unoptimised_cubins(data)) text += line + '\n';
  return text;
}

}  // namespace kerf
