#include "runtime/backends/cuda/nvrtc.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringRef.h>

#include "kerf/diagnostics.hpp"
#include "runtime/backends/cuda/nvrtc_library.hpp"
#include "runtime/backends/cuda/ptx_hazard.hpp"
#include "support/check.hpp"
#include "support/fork.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

const NvrtcLibrary& library() {
  const NoFork opening;
  static const auto* const instance = new NvrtcLibrary;
  return *instance;
}

class NvrtcToolchain final : public Toolchain {
 public:
  NvrtcToolchain(int arch, bool fast_math)
      : options_{fmt::format("--gpu-architecture=sm_{}", arch), "--std=c++20",
                 "--device-as-default-execution-space", "--minimal",
                 // Fused multiply-adds would let the bits depend on how each variant happens to be compiled.
                 "--fmad=false",
                 // The stack limit is the whole process's.
                 "--modify-stack-limit=false"} {
    // The cache that NVRTC has had since 12.9 would start the driver.
    if (library().version() >= CudaVersion{12, 9}) options_.emplace_back("--no-cache");
    // An explicit --fmad holds against the one that this implies.
    if (fast_math) options_.emplace_back("--use_fast_math");
  }

  std::string identity() const override {
    return fmt::format("nvrtc {} {}", nvrtc_version(), join(options_, " "));
  }

  /// While it tries to save registers, ptxas runs out of predicates on a few valid kernels. The remedies are
  /// to give it all that a block can have, to test bits in another way, and to optimise nothing. None changes
  /// a result.
  std::string compile(const std::string& source) const override {
    std::vector<std::string> options = options_;
    std::optional<NvrtcLibrary::Output> code = compile_if_registers_suffice(source, options);
    if (!code) {
      options.insert(options.end(),
                     {"--ptxas-options=--minnctapersm=1", "--ptxas-options=--override-directive-values"});
      code = compile_if_registers_suffice(source, options);
    }
    if (!code) {
      options.emplace_back("-DKERF_FEW_PREDICATES");
      code = compile_if_registers_suffice(source, options);
    }
    if (code && !miscompiles(library().version(), code->ptx)) return gpu_binary(code->cubin, code->ptx, "");
    options.emplace_back("--ptxas-options=-O0");
    const auto [cubin, ptx] = library().compile(source, options);
    return gpu_binary(cubin, ptx, code ? hazard_reason : "the optimiser ran out of registers");
  }

 private:
  static std::optional<NvrtcLibrary::Output> compile_if_registers_suffice(
      const std::string& source, const std::vector<std::string>& options) {
    try {
      return library().compile(source, options);
    } catch (const CompileError& error) {
      if (!llvm::StringRef(error.what()).contains("Register allocation failed")) throw;
      return std::nullopt;
    }
  }

  std::vector<std::string> options_;
};

}  // namespace

std::unique_ptr<Toolchain> nvrtc_toolchain(int arch, bool fast_math) {
  if (!library().archs().contains(arch)) {
    throw CompileError(fmt::format("NVRTC {} cannot compile for sm_{}; it knows {}",
                                   library().version().text(), arch,
                                   join(arch_names(library().archs()), ", ")));
  }
  return std::make_unique<NvrtcToolchain>(arch, fast_math);
}

const std::string& nvrtc_version() {
  const NoFork asking;
  // No call gives the patch number, but all PTX starts with "Cuda compilation tools, release 13.0, V13.0.88".
  static const auto* const version = [] {
    const std::string binary = NvrtcToolchain(oldest_arch, false).compile("");
    const std::string_view ptx = GpuCode(binary).ptx;
    return new std::string(llvm::StringRef(ptx.data(), ptx.size()).split(", V").second.split('\n').first);
  }();
  return *version;
}

const std::set<int>& nvrtc_archs() { return library().archs(); }

NvrtcTarget nvrtc_target(int gpu_arch) {
  require_driver_for(library().version(), fmt::format("{} is", library().path()),
                     "set KERF_NVRTC to the path of");
  const std::vector<int> nearest = cubin_archs_for(gpu_arch, library().archs());
  if (!nearest.empty()) return {nearest.front(), false};
  return {known(ptx_arch_for(gpu_arch, library().archs())), true};
}

}  // namespace kerf::runtime

kerf::NvrtcInfo kerf::nvrtc_info() {
  using namespace runtime;
  try {
    return {nvrtc_candidates(), "", library().path(), nvrtc_version(), arch_names(library().archs())};
  } catch (const CompileError& error) {
    return {nvrtc_candidates(), error.what(), "", "", {}};
  }
}
