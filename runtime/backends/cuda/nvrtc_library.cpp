#include "runtime/backends/cuda/nvrtc_library.hpp"

#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>

#include "codegen/device_headers.hpp"
#include "kerf/error.hpp"
#include "runtime/backends/cuda/archs.hpp"
#include "support/files.hpp"

namespace kerf::runtime {
namespace {

void check(const SharedLibrary& library, nvrtcResult result, const char* call) {
  if (result == NVRTC_SUCCESS) return;
  throw CompileError(fmt::format("{} failed: {}", call,
                                 library.find<decltype(nvrtcGetErrorString)>("nvrtcGetErrorString")(result)));
}

#define KERF_NVRTC_FUNCTION(name) library_->find<decltype(name)>(#name)
#define KERF_NVRTC(name, ...) check(*library_, KERF_NVRTC_FUNCTION(name)(__VA_ARGS__), #name)

/// Each ends in a slash, but for the empty one, which leaves the search to the loader.
std::vector<std::string> folders_for(int major) {
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    const auto root = environment(variable);
    if (root) folders.insert(folders.end(), {*root + "/lib64/", *root + "/lib/"});
  }
  folders.insert(folders.end(), {"/usr/local/cuda/lib64/", fmt::format("/usr/local/cuda-{}/lib64/", major),
                                 KERF_NVRTC_FOLDER "/"});
  return folders;
}

}  // namespace

std::vector<std::string> nvrtc_candidates() {
  if (const auto chosen = environment("KERF_NVRTC")) return {*chosen};
  // One that the driver cannot run still serves to precompile for other machines.
  const std::array majors = driver_runs({13, 0}) ? std::array{13, 12} : std::array{12, 13};
  std::vector<std::string> files;
  for (const int major : majors) {
    for (const std::string& folder : folders_for(major)) {
      std::string file = fmt::format("{}libnvrtc.so.{}", folder, major);
      if (std::ranges::count(files, file) == 0) files.push_back(std::move(file));
    }
  }
  return files;
}

NvrtcLibrary::NvrtcLibrary() {
  std::string failures;
  const auto opens = [&](const std::string& file) {
    const std::string failure = open(file);
    failures += failure;
    return failure.empty();
  };
  if (std::ranges::none_of(nvrtc_candidates(), opens)) {
    throw CompileError(
        fmt::format("NVRTC {} or later was not found. Install the CUDA Toolkit, or set KERF_NVRTC to the "
                    "path of libnvrtc.so. A bundle that was precompiled elsewhere runs without it.{}",
                    oldest_cuda.text(), failures));
  }
  // NVRTC asks for its builtins by bare name, which finds a copy beside it only if that is open already.
  builtins_ = std::make_unique<SharedLibrary>(std::vector{
      std::filesystem::path(path()).replace_filename("libnvrtc-builtins.so." + version_.text()).string()});
  int count = 0;
  KERF_NVRTC(nvrtcGetNumSupportedArchs, &count);
  std::vector<int> archs(count);
  KERF_NVRTC(nvrtcGetSupportedArchs, archs.data());
  std::erase_if(archs, [](int arch) { return arch < oldest_arch; });
  archs_.insert(archs.begin(), archs.end());
}

std::string NvrtcLibrary::open(const std::string& file) {
  library_ = std::make_unique<SharedLibrary>(std::vector{file});
  if (!*library_) return library_->failures();
  if (!KERF_NVRTC_FUNCTION(nvrtcVersion)) return fmt::format("\n  {} is not NVRTC", path());
  KERF_NVRTC(nvrtcVersion, &version_.major, &version_.minor);
  return version_ < oldest_cuda ? fmt::format("\n  {} is version {}", path(), version_.text()) : "";
}

NvrtcLibrary::Output NvrtcLibrary::compile(const std::string& source,
                                           const std::vector<std::string>& options) const {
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
      &program, KERF_NVRTC_FUNCTION(nvrtcDestroyProgram));

  std::vector<const char*> flags(options.size());
  std::ranges::transform(options, flags.begin(), [](const std::string& option) { return option.c_str(); });
  std::size_t size = 0;
  if (KERF_NVRTC_FUNCTION(nvrtcCompileProgram)(program, static_cast<int>(flags.size()), flags.data()) !=
      NVRTC_SUCCESS) {
    KERF_NVRTC(nvrtcGetProgramLogSize, program, &size);
    std::string log(size, '\0');
    KERF_NVRTC(nvrtcGetProgramLog, program, log.data());
    throw CompileError(
        fmt::format("NVRTC {} refused a kernel:\n{}\n{}", version_.text(), log.c_str(), source));
  }
  Output output;
  KERF_NVRTC(nvrtcGetCUBINSize, program, &size);
  output.cubin.resize(size);
  KERF_NVRTC(nvrtcGetCUBIN, program, output.cubin.data());
  KERF_NVRTC(nvrtcGetPTXSize, program, &size);
  output.ptx.resize(size);
  KERF_NVRTC(nvrtcGetPTX, program, output.ptx.data());
  output.ptx.resize(output.ptx.find('\0'));
  return output;
}

}  // namespace kerf::runtime
