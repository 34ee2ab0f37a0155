#include "runtime/backends/cuda/gpu.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "runtime/backends/cuda/facts.hpp"
#include "runtime/backends/cuda/modules.hpp"
#include "runtime/backends/cuda/nvrtc.hpp"
#include "support/fork.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

class GpuKernel final : public LoadedKernel {
 public:
  /// The context is current.
  GpuKernel(CUcontext context, std::shared_ptr<CUmodule> module, const std::string& name)
      : context_(context), module_(std::move(module)) {
    // This also finishes a lazy load, so that no launch has to.
    KERF_DRIVER(cuModuleGetFunction, &function_, *module_, name.c_str());
    // Code for an older GPU, which the driver may compile for this one, does not wait by itself.
    int arch = 0;
    KERF_DRIVER(cuFuncGetAttribute, &arch, CU_FUNC_ATTRIBUTE_PTX_VERSION, function_);
    can_overlap_ = arch >= 90;
  }

  void launch(unsigned blocks, int threads, std::span<const std::int64_t> parameters,
              void* stream) const override {
    const ContextScope scope(context_);
    launch_in_context({this, blocks, threads, parameters}, stream, false);
  }

  /// A kernel that `follows` another of its run may start early, since it waits for that one by itself.
  void launch_in_context(const KernelCall& call, void* stream, bool follows) const {
    void* arguments = const_cast<std::int64_t*>(call.parameters.data());
    const auto threads = static_cast<unsigned>(call.threads);
    if (!follows || !can_overlap_) {
      return KERF_DRIVER(cuLaunchKernel, function_, call.blocks, 1, 1, threads, 1, 1, 0,
                         static_cast<CUstream>(stream), &arguments, nullptr);
    }
    CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                              .pad = {},
                              .value = {.programmaticStreamSerializationAllowed = 1}};
    const CUlaunchConfig config{call.blocks, 1, 1, threads, 1, 1, 0, static_cast<CUstream>(stream),
                                &overlap,    1};
    KERF_DRIVER(cuLaunchKernelEx, &config, function_, &arguments, nullptr);
  }

 private:
  CUcontext context_;
  std::shared_ptr<CUmodule> module_;
  CUfunction function_ = nullptr;
  bool can_overlap_ = false;
};

class Gpu final : public Backend, public KernelRunner {
 public:
  explicit Gpu(int ordinal) : ordinal_(ordinal) {
    const GpuFacts facts = gpu_facts(ordinal);
    name_ = fmt::format("cuda:{} ({})", ordinal, facts.name);
    if (const std::string problem = problem_with(facts); !problem.empty())
      throw DeviceError(fmt::format("{} is too old: {}", name_, problem));
    arch_ = facts.arch;
    CUdevice device = 0;
    KERF_DRIVER(cuDeviceGet, &device, ordinal);
    KERF_DRIVER(cuDevicePrimaryCtxRetain, &context_, device);
    watch_for_exit();
    const ContextScope scope(context_);
    KERF_DRIVER(cuStreamCreate, &upload_stream_, CU_STREAM_NON_BLOCKING);
  }

  CUcontext context() const { return context_; }
  std::string name() const override { return name_; }
  int arch() const override { return arch_; }
  int ordinal() const override { return ordinal_; }
  const KernelRunner* runner() const override { return this; }
  std::unique_ptr<Toolchain> toolchain() const override { return nvrtc_toolchain(nvrtc_target(arch_).arch); }

  std::unique_ptr<LoadedKernel> load(const std::string& binary, const std::string& name) const override {
    const NoFork loading;
    const ContextScope scope(context_);
    const BesideCapture beside;
    return std::make_unique<GpuKernel>(context_, modules_.load(binary), name);
  }

  void enqueue(std::span<const KernelCall> calls, void* stream) const override {
    const ContextScope scope(context_);
    for (const KernelCall& call : calls)
      static_cast<const GpuKernel*>(call.kernel)->launch_in_context(call, stream, &call != calls.data());
  }

  void* allocate(std::size_t bytes) const override {
    const ContextScope scope(context_);
    const BesideCapture beside;
    CUdeviceptr data = 0;
    KERF_DRIVER(cuMemAlloc, &data, bytes);
    return reinterpret_cast<void*>(data);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(void* data) const noexcept override {
    release_quietly(context_, [&] { KERF_DRIVER(cuMemFree, reinterpret_cast<CUdeviceptr>(data)); });
  }

  void upload(void* target, const void* host, std::size_t bytes) const override {
    const ContextScope scope(context_);
    const BesideCapture beside;
    KERF_DRIVER(cuMemcpyHtoDAsync, reinterpret_cast<CUdeviceptr>(target), host, bytes, upload_stream_);
    KERF_DRIVER(cuStreamSynchronize, upload_stream_);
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

  bool is_capturing(void* stream) const override {
    // The default stream cannot capture.
    if (!stream) return false;
    const ContextScope scope(context_);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    KERF_DRIVER(cuStreamIsCapturing, static_cast<CUstream>(stream), &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

 private:
  int ordinal_;
  std::string name_;
  int arch_ = 0;
  CUcontext context_ = nullptr;
  /// The default stream would wait for the host's work, and may not be used while the host captures.
  CUstream upload_stream_ = nullptr;
  mutable Modules modules_;
};

Gpu& gpu(int ordinal) {
  static std::mutex mutex;
  static auto* const gpus = new std::map<int, Gpu>;
  const std::lock_guard lock(mutex);
  return gpus->try_emplace(ordinal, ordinal).first->second;
}

}  // namespace

Backend& gpu_backend(int ordinal) { return gpu(ordinal); }
CUcontext primary_context(int ordinal) { return gpu(ordinal).context(); }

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

GpuSearch find_working_gpu() {
  std::vector<std::string> problems;
  int count = 0;
  try {
    KERF_DRIVER(cuDeviceGetCount, &count);
  } catch (const NoGpu&) {
    return {};
  } catch (const DeviceError& error) {
    return {nullptr, error.what()};
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      return {&gpu(ordinal), join(problems, "; ")};
    } catch (const DeviceError& error) {
      problems.emplace_back(error.what());
    }
  }
  return {nullptr, join(problems, "; ")};
}

}  // namespace kerf::runtime
