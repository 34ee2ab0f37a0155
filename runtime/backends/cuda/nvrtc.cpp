#include "runtime/backends/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>

#include "codegen/device_headers.hpp"
#include "kerf/diagnostics.hpp"
#include "runtime/backends/cuda/ptx_hazard.hpp"
#include "support/files.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace fs = std::filesystem;
namespace {

std::vector<std::string> candidates() {
  if (const auto chosen = environment("KERF_NVRTC")) return {*chosen};
  std::vector<std::string> paths{"libnvrtc.so.13"};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    const auto root = environment(variable);
    if (root) paths.insert(paths.end(), {*root + "/lib64/libnvrtc.so.13", *root + "/lib/libnvrtc.so.13"});
  }
  paths.insert(paths.end(), {"/usr/local/cuda/lib64/libnvrtc.so.13", KERF_NVRTC_AT_BUILD});
  return paths;
}

constexpr std::string_view builtins_name = "libnvrtc-builtins.so.";

/// "13.0", from the name of the only builtins beside the first NVRTC that is there.
std::optional<std::string> version_on_disk() {
  std::vector<std::string> paths = candidates();
  if (paths[0].find('/') == std::string::npos) {
    std::vector<std::string> by_loader = environment_list("LD_LIBRARY_PATH");
    for (std::string& folder : by_loader) folder += "/" + paths[0];
    paths.insert(paths.erase(paths.begin()), by_loader.begin(), by_loader.end());
  }
  std::error_code error;
  const auto found = std::ranges::find_if(paths, [&](const auto& path) { return fs::exists(path, error); });
  if (found == paths.end()) return std::nullopt;
  std::set<std::string> versions;
  for (fs::directory_iterator file(fs::path(*found).parent_path(), error);
       !error && file != fs::directory_iterator(); file.increment(error)) {
    const std::string name = file->path().filename();
    if (!name.starts_with(std::string(builtins_name) + "13.")) continue;
    const std::string numbers = name.substr(builtins_name.size());
    versions.insert(numbers.substr(0, numbers.find('.', numbers.find('.') + 1)));
  }
  return versions.size() == 1 ? std::optional(*versions.begin()) : std::nullopt;
}

#define KERF_NVRTC(name, ...) check(library_.find<decltype(name)>(#name)(__VA_ARGS__), #name)

class Nvrtc {
 public:
  static const Nvrtc& get() {
    static const auto* const instance = new Nvrtc;
    return *instance;
  }

  std::string version;
  std::vector<int> archs;

  std::string path() const { return library_.path(); }
  std::vector<std::string> arch_names() const {
    std::vector<std::string> names;
    std::ranges::transform(archs, std::back_inserter(names), arch_name);
    return names;
  }

  std::string compile(const std::string& source, const std::vector<std::string>& options) const {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : codegen::device_headers()) {
      names.push_back(name);
      texts.push_back(text);
    }
    nvrtcProgram program = nullptr;
    KERF_NVRTC(nvrtcCreateProgram, &program, source.c_str(), "kernel.cu", static_cast<int>(names.size()),
               texts.data(), names.data());
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
        &program, library_.find<decltype(nvrtcDestroyProgram)>("nvrtcDestroyProgram"));

    std::vector<const char*> flags;
    flags.reserve(options.size());
    for (const std::string& option : options) flags.push_back(option.c_str());
    std::size_t size = 0;
    if (library_.find<decltype(nvrtcCompileProgram)>("nvrtcCompileProgram")(
            program, static_cast<int>(flags.size()), flags.data()) != NVRTC_SUCCESS) {
      KERF_NVRTC(nvrtcGetProgramLogSize, program, &size);
      std::string log(size, '\0');
      KERF_NVRTC(nvrtcGetProgramLog, program, log.data());
      throw CompileError(fmt::format("NVRTC {} refused a kernel:\n{}\n{}", version, log.c_str(), source));
    }
    KERF_NVRTC(nvrtcGetCUBINSize, program, &size);
    std::string cubin(size, '\0');
    KERF_NVRTC(nvrtcGetCUBIN, program, cubin.data());
    KERF_NVRTC(nvrtcGetPTXSize, program, &size);
    std::string ptx(size, '\0');
    KERF_NVRTC(nvrtcGetPTX, program, ptx.data());
    // PTX is text, so the last zero byte marks where it starts.
    return cubin + '\0' + ptx.substr(0, ptx.find('\0'));
  }

 private:
  Nvrtc() {
    if (!library_ || !library_.find<void()>("nvrtcGetSupportedArchs")) {
      throw CompileError(
          "NVRTC 13 was not found. Install the CUDA Toolkit 13, or set KERF_NVRTC to the path of "
          "libnvrtc.so.13. A bundle that was precompiled elsewhere runs without it." +
          library_.failures());
    }
    int major = 0;
    int minor = 0;
    KERF_NVRTC(nvrtcVersion, &major, &minor);
    version = fmt::format("{}.{}", major, minor);
    // NVRTC asks for its builtins by bare name, which does not find a copy beside it unless that is open
    // already.
    builtins_.emplace(std::vector{
        fs::path(library_.path()).replace_filename(std::string(builtins_name) + version).string()});
    int count = 0;
    KERF_NVRTC(nvrtcGetNumSupportedArchs, &count);
    archs.resize(count);
    KERF_NVRTC(nvrtcGetSupportedArchs, archs.data());
  }

  void check(nvrtcResult result, const char* call) const {
    if (result == NVRTC_SUCCESS) return;
    throw CompileError(fmt::format(
        "{} failed: {}", call, library_.find<decltype(nvrtcGetErrorString)>("nvrtcGetErrorString")(result)));
  }

  SharedLibrary library_{candidates()};
  std::optional<SharedLibrary> builtins_;
};

class NvrtcToolchain final : public Toolchain {
 public:
  NvrtcToolchain(std::string version, int arch, bool fast_math)
      : version_(std::move(version)),
        options_{fmt::format("--gpu-architecture=sm_{}", arch), "--std=c++20",
                 "--device-as-default-execution-space", "--minimal",
                 // Fused multiply-adds would let the bits depend on how each variant happens to be compiled.
                 "--fmad=false",
                 // NVRTC's own cache would start the driver, and its stack limit is the whole process's.
                 "--no-cache", "--modify-stack-limit=false"} {
    // An explicit --fmad holds against the one that this implies.
    if (fast_math) options_.emplace_back("--use_fast_math");
  }

  std::string identity() const override { return fmt::format("nvrtc {} {}", version_, join(options_, " ")); }
  std::string compile(const std::string& source) const override {
    std::string binary = compile_optimised(source);
    if (!risks_losing_half(GpuCode(binary).ptx)) return binary;
    std::vector<std::string> options = options_;
    options.emplace_back(unoptimised);
    return Nvrtc::get().compile(source, options);
  }

 private:
  static constexpr const char* unoptimised = "--ptxas-options=-O0";

  /// While it tries to save registers, ptxas runs out of predicates on a few valid kernels. The remedies are
  /// to give it all that a block can have, and then to optimise nothing. Neither changes a result.
  std::string compile_optimised(const std::string& source) const {
    std::vector<std::string> options = options_;
    const std::vector<std::vector<std::string>> remedies{
        {"--ptxas-options=--minnctapersm=1", "--ptxas-options=--override-directive-values"}, {unoptimised}};
    for (const std::vector<std::string>& remedy : remedies) {
      try {
        return Nvrtc::get().compile(source, options);
      } catch (const CompileError& error) {
        if (std::string_view(error.what()).find("Register allocation failed") == std::string_view::npos)
          throw;
        options.insert(options.end(), remedy.begin(), remedy.end());
      }
    }
    return Nvrtc::get().compile(source, options);
  }

  std::string version_;
  std::vector<std::string> options_;
};

}  // namespace

int parse_arch(const std::string& name) {
  int arch = 0;
  const char* end = name.data() + name.size();
  if (!name.starts_with("sm_") || std::from_chars(name.data() + 3, end, arch).ptr != end || arch <= 0) {
    throw ArgumentError(
        fmt::format("precompile: {} is no architecture; they are written like \"sm_90\"", quote(name)));
  }
  return arch;
}

std::string arch_name(int arch) { return fmt::format("sm_{}", arch); }

std::unique_ptr<Toolchain> nvrtc_toolchain(int arch, bool fast_math) {
  const Nvrtc& nvrtc = Nvrtc::get();
  if (std::ranges::count(nvrtc.archs, arch) == 0) {
    throw CompileError(fmt::format("NVRTC {} cannot compile for sm_{}; it knows {}", nvrtc.version, arch,
                                   join(nvrtc.arch_names(), ", ")));
  }
  return std::make_unique<NvrtcToolchain>(nvrtc.version, arch, fast_math);
}

std::unique_ptr<Toolchain> unopened_nvrtc_toolchain(int arch, bool fast_math) {
  if (void* open = ::dlopen(candidates()[0].c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
    ::dlclose(open);
    return nullptr;
  }
  const auto version = version_on_disk();
  return version ? std::make_unique<NvrtcToolchain>(*version, arch, fast_math) : nullptr;
}

GpuCode::GpuCode(std::string_view binary)
    : cubin(binary.substr(0, binary.rfind('\0'))), ptx(binary.substr(binary.rfind('\0') + 1)) {}

}  // namespace kerf::runtime

kerf::NvrtcInfo kerf::nvrtc_info() {
  try {
    const runtime::Nvrtc& nvrtc = runtime::Nvrtc::get();
    return {runtime::candidates(), "", nvrtc.path(), nvrtc.version, nvrtc.arch_names()};
  } catch (const CompileError& error) {
    return {runtime::candidates(), error.what(), "", "", {}};
  }
}
