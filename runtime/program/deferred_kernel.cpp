#include "runtime/program/deferred_kernel.hpp"

#include <mutex>

namespace kerf::runtime {
namespace {

class DeferredKernel final : public LoadedKernel {
 public:
  DeferredKernel(const KernelRunner& runner, const std::string& source, std::string name, Options options)
      : runner_(runner), source_(source), name_(std::move(name)), options_(std::move(options)) {
    options_.progress = nullptr;
  }

  void launch(unsigned blocks, int threads, std::span<const std::int64_t> parameters,
              void* stream) const override {
    {
      const std::lock_guard lock(loading_);
      if (!kernel_)
        kernel_ = runner_.load(*compile_all({{runner_.toolchain().get(), &source_}}, options_)[0], name_);
    }
    kernel_->launch(blocks, threads, parameters, stream);
  }

 private:
  const KernelRunner& runner_;
  const std::string& source_;
  std::string name_;
  Options options_;
  mutable std::mutex loading_;
  mutable std::unique_ptr<LoadedKernel> kernel_;
};

}  // namespace

std::vector<Binary> compile_certain_kernels(const Plans& plans, const Toolchain& toolchain,
                                            const Options& options) {
  const std::vector<CompileJob> all = compile_jobs(plans, toolchain);
  std::vector<std::size_t> places;
  std::vector<CompileJob> certain;
  for (std::size_t place = 0; const codegen::Plan& plan : plans) {
    const bool has_choices = plan.alternatives.size() > 1;
    for (std::size_t i = 0; i < 2 * plan.kernels.size(); ++i, ++place) {
      if (!has_choices) certain.push_back(all[places.emplace_back(place)]);
    }
  }
  std::vector<Binary> binaries(all.size());
  for (std::size_t i = 0; Binary& binary : compile_all(certain, options))
    binaries[places[i++]] = std::move(binary);
  return binaries;
}

std::unique_ptr<LoadedKernel> deferred_kernel(const KernelRunner& runner, const std::string& source,
                                              std::string name, Options options) {
  return std::make_unique<DeferredKernel>(runner, source, std::move(name), std::move(options));
}

}  // namespace kerf::runtime
