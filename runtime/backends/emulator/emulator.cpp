#include "runtime/backends/emulator/emulator.hpp"

#include <atomic>

#include "runtime/backends/emulator/grid.hpp"
#include "support/files.hpp"
#include "support/shared_library.hpp"

namespace kerf::runtime {
namespace {

class EmulatedKernel final : public LoadedKernel {
 public:
  EmulatedKernel(const std::string& binary, const std::string& name) {
    // The loader knows a library by its path, so no two may ever share one.
    static std::atomic<std::uint64_t> serial = 0;
    const TemporaryFolder folder;
    const std::filesystem::path file = folder.path() / (std::to_string(serial++) + ".so");
    publish_file(file, binary);
    library_ = std::make_unique<SharedLibrary>(std::vector{file.string()});
    if (!*library_) throw DeviceError("emulator: cannot load a kernel:" + library_->failures());
    *library_->find<EmulatorHooks>("kerf_hooks") = emulator_hooks();
    entry_ = library_->find<KernelEntry>(name.c_str());
  }

  void launch(unsigned blocks, int threads, std::span<const std::int64_t> parameters,
              void* /*stream*/) const override {
    run_grid(entry_, parameters.data(), blocks, threads, *library_->find<const int>("kerf_cluster"));
  }

 private:
  std::unique_ptr<SharedLibrary> library_;
  KernelEntry* entry_ = nullptr;
};

class Emulator final : public Backend, public KernelRunner {
  std::string name() const override { return "emulator"; }
  const KernelRunner* runner() const override { return this; }
  std::unique_ptr<Toolchain> toolchain() const override { return host_toolchain(); }
  std::unique_ptr<LoadedKernel> load(const std::string& binary, const std::string& name) const override {
    return std::make_unique<EmulatedKernel>(binary, name);
  }
};

}  // namespace

Backend& emulator_backend() {
  static auto* const backend = new Emulator;
  return *backend;
}

}  // namespace kerf::runtime
