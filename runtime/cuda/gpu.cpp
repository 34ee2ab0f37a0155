#include "runtime/cuda/gpu.hpp"

#include <fmt/core.h>

#include <array>
#include <map>
#include <mutex>

#include "dsl/text.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/nvrtc.hpp"

namespace kerf::runtime {
namespace {

/// Frees something from a destructor, where the driver may already be shutting down.
template <class Release>
void release_quietly(CUcontext context, const Release& release) noexcept {
  try {
    const ContextScope scope(context);
    release();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): what cannot be freed goes with the context
  }
}

class GpuKernel final : public LoadedKernel {
 public:
  GpuKernel(CUcontext context, const std::string& cubin, const std::string& name) : context_(context) {
    const ContextScope scope(context_);
    KERF_DRIVER(cuModuleLoadData, &module_, cubin.data());
    // This also finishes a lazy load, so that no launch has to.
    KERF_DRIVER(cuModuleGetFunction, &function_, module_, name.c_str());
  }
  ~GpuKernel() override {
    // Launches of it may still be queued.
    release_quietly(context_, [&] {
      KERF_DRIVER(cuCtxSynchronize);
      KERF_DRIVER(cuModuleUnload, module_);
    });
  }
  GpuKernel(const GpuKernel&) = delete;
  GpuKernel& operator=(const GpuKernel&) = delete;

  void launch(unsigned blocks, int threads, std::span<const std::int64_t> parameters,
              void* stream) const override {
    const ContextScope scope(context_);
    void* arguments = const_cast<std::int64_t*>(parameters.data());
    KERF_DRIVER(cuLaunchKernel, function_, blocks, 1, 1, threads, 1, 1, 0, static_cast<CUstream>(stream),
                &arguments, nullptr);
  }

 private:
  CUcontext context_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

class Gpu final : public Backend, public KernelRunner {
 public:
  explicit Gpu(int ordinal) {
    CUdevice device = 0;
    KERF_DRIVER(cuDeviceGet, &device, ordinal);
    std::array<char, 256> name{};
    KERF_DRIVER(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
    name_ = fmt::format("cuda:{} ({})", ordinal, name.data());
    for (const auto part :
         {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}) {
      int digit = 0;
      KERF_DRIVER(cuDeviceGetAttribute, &digit, part, device);
      arch_ = 10 * arch_ + digit;
    }
    KERF_DRIVER(cuDevicePrimaryCtxRetain, &context_, device);
  }

  std::string name() const override { return name_; }
  int arch() const override { return arch_; }
  const KernelRunner* runner() const override { return this; }
  std::unique_ptr<Toolchain> toolchain() const override { return nvrtc_toolchain(arch_); }

  std::unique_ptr<LoadedKernel> load(const std::string& binary, const std::string& name) const override {
    return std::make_unique<GpuKernel>(context_, binary, name);
  }

  void* allocate(std::size_t bytes) const override {
    const ContextScope scope(context_);
    CUdeviceptr data = 0;
    KERF_DRIVER(cuMemAlloc, &data, bytes);
    return reinterpret_cast<void*>(data);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(void* data) const noexcept override {
    release_quietly(context_, [&] { KERF_DRIVER(cuMemFree, reinterpret_cast<CUdeviceptr>(data)); });
  }

  void upload(void* target, const void* host, std::size_t bytes) const override {
    const ContextScope scope(context_);
    KERF_DRIVER(cuMemcpyHtoD, reinterpret_cast<CUdeviceptr>(target), host, bytes);
    // The copy may return once it is staged, and a non-blocking stream would not wait for it.
    KERF_DRIVER(cuStreamSynchronize, nullptr);
  }

  void download(void* host, const void* source, std::size_t bytes) const override {
    const ContextScope scope(context_);
    KERF_DRIVER(cuCtxSynchronize);
    KERF_DRIVER(cuMemcpyDtoH, host, reinterpret_cast<CUdeviceptr>(source), bytes);
  }

  void synchronize(void* stream) const override {
    const ContextScope scope(context_);
    KERF_DRIVER(cuStreamSynchronize, static_cast<CUstream>(stream));
  }

 private:
  std::string name_;
  int arch_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace

Backend& gpu_backend(int ordinal) {
  int count = 0;
  KERF_DRIVER(cuDeviceGetCount, &count);
  if (ordinal < 0 || ordinal >= count)
    throw DeviceError(fmt::format("there is no GPU {}: the driver sees {}", ordinal, counted(count, "GPU")));
  static std::mutex mutex;
  static auto* const gpus = new std::map<int, Gpu>;
  const std::lock_guard lock(mutex);
  return gpus->try_emplace(ordinal, ordinal).first->second;
}

int gpu_count() {
  static const int count = [] {
    try {
      int found = 0;
      KERF_DRIVER(cuDeviceGetCount, &found);
      return found;
    } catch (const DeviceError&) {
      return 0;
    }
  }();
  return count;
}

}  // namespace kerf::runtime
