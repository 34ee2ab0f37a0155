#include "runtime/backends/cuda/nvtx.hpp"

#include <mutex>

#include "runtime/warnings.hpp"
#include "support/files.hpp"

// NVTX is a set of headers that a profiler hooks into. Small installations of CUDA lack it.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

namespace kerf::runtime {
namespace {

#ifdef NVTX_VERSION
void push(const char* name) { nvtxRangePushA(name); }
void pop() { nvtxRangePop(); }
#else
void push(const char* /*name*/) {
  static std::once_flag once;
  std::call_once(once, warn, "NVTX ranges are left out: kerf was built without CUDA's nvtx3 headers");
}
void pop() {}
#endif

bool marks_every_run() {
  static const bool marks = environment("KERF_NVTX").value_or("0") != "0";
  return marks;
}

}  // namespace

NvtxRange::NvtxRange(const char* name) : is_open_(name || marks_every_run()) {
  if (is_open_) push(name ? name : "kerf");
}

NvtxRange::~NvtxRange() {
  if (is_open_) pop();
}

}  // namespace kerf::runtime
