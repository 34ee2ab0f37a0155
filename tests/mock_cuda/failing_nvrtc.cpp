// NVRTC, except that ptxas finds no registers if it optimises at all.
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <string_view>

namespace {
constexpr std::string_view failure =
    "ptxas fatal   : (C7600) Register allocation failed with register count of '7'.";
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int count, const char* const* options) {
  if (std::count(options, options + count, std::string_view("--ptxas-options=-O0")) == 0)
    return NVRTC_ERROR_COMPILATION;
  const auto real = reinterpret_cast<decltype(&nvrtcCompileProgram)>(dlsym(RTLD_NEXT, "nvrtcCompileProgram"));
  return real(prog, count, options);
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram /*prog*/, std::size_t* size) {
  *size = failure.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram /*prog*/, char* log) {
  log[failure.copy(log, failure.size())] = '\0';
  return NVRTC_SUCCESS;
}
