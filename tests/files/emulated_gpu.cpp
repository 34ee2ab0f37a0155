#include "files/emulated_gpu.hpp"

#include "runtime/access.hpp"
#include "runtime/bundle/bundle_data.hpp"

namespace kerf::test {
using namespace runtime;

void EmulatedGpu::learn(const Bundle& bundle) {
  const BundleData& data = Access::data(bundle);
  for (const std::string& arch : bundle.archs()) {
    const auto nvrtc = nvrtc_toolchain(parse_arch(arch), data.options.fast_math);
    for (const CompileJob& job : compile_jobs(data.plans_for(parse_arch(arch)), *nvrtc)) {
      const Binary binary = compile_all({job}, data.options)[0];
      origins_.emplace(GpuCode(*binary).cubin, Origin{*job.source, arch + " cubin"});
      origins_.emplace(GpuCode(*binary).ptx, Origin{*job.source, arch + " PTX"});
    }
  }
}

Device EmulatedGpu::device() { return Access::make<Device>(this); }

std::unique_ptr<Toolchain> EmulatedGpu::toolchain() const { return nvrtc_toolchain(arch_); }

std::unique_ptr<LoadedKernel> EmulatedGpu::load(const std::string& binary, const std::string& name) const {
  const auto origin = origins_.find(binary);
  if (origin == origins_.end()) throw DeviceError("the GPU does not know this code");
  if (refused_.contains(origin->second.label)) throw CodeRefused("the GPU refuses this code");
  last_loaded_ = origin->second.label;
  const KernelRunner& emulator = *Access::backend(Device::emulator()).runner();
  return emulator.load(*compile_all({{emulator.toolchain().get(), &origin->second.source}}, {})[0], name);
}

}  // namespace kerf::test
