// kerf doctor: what kerf finds on this machine, and where it looks. What is missing is no failure.
#include <unistd.h>

#include <cstdlib>

#include "cli/commands/building.hpp"
#include "cli/commands/commands.hpp"
#include "cli/io/console.hpp"
#include "cli/onnx.hpp"
#include "kerf/diagnostics.hpp"
#include "runtime/backends/cuda/facts.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

void report_driver() {
  const runtime::DriverFacts driver = runtime::driver_facts();
  if (driver.problem.empty()) {
    say("Driver: {}, for CUDA {}", driver.path, driver.version.text());
  } else {
    say("Driver: unusable: {}", driver.problem);
  }
  say("  looked for: {}", driver.search);
}

void report_gpus() {
  const int count = Device::cuda_count();
  if (count == 0) say("GPU: none, so `kerf run` uses the cpu device");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const runtime::GpuFacts gpu = runtime::gpu_facts(ordinal);
    // Memory moves data on both edges of its clock.
    const double peak = 2e3 * gpu.memory_clock_khz * gpu.memory_bus_bits / 8;
    say("GPU {}: {}, sm_{}, {} multiprocessors, {:.1f} GB at up to {:.0f} GB/s", ordinal, gpu.name, gpu.arch,
        gpu.multiprocessors, static_cast<double>(gpu.memory_bytes) / 1e9, peak / 1e9);
    if (const std::string problem = runtime::problem_with(gpu); !problem.empty())
      say("  unusable: {}", problem);
  }
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES"))
    say("  CUDA_VISIBLE_DEVICES is {}", quote(visible));
}

void report_nvrtc() {
  const NvrtcInfo nvrtc = nvrtc_info();
  if (nvrtc.problem.empty()) {
    say("NVRTC: {}, version {}\n  compiles for: {}", nvrtc.path, nvrtc.version, join(nvrtc.archs, ", "));
    if (!runtime::driver_runs(runtime::CudaVersion::parse(nvrtc.version)))
      say("  too new for this driver, so it only precompiles for other machines");
  } else {
    say("NVRTC: unusable, so a GPU runs only bundles: {}", nvrtc.problem);
  }
  for (const std::string& place : nvrtc.searched) say("  looked for: {}", place);
}

void report_cache(const CommandLine& line) {
  const Cache cache(cache_options(line));
  const std::filesystem::path& folder = cache.folder();
  std::error_code ignored;
  if (folder.empty()) {
    say("Cache: none, so every process compiles again");
  } else if (!std::filesystem::exists(folder, ignored)) {
    say("Cache: {}, which does not exist yet", quote(folder.string()));
  } else {
    say("Cache: {}, {}, with {} and a limit of {} bytes", quote(folder.string()),
        access((folder / ".").c_str(), W_OK) == 0 ? "writable" : "not writable", entries_text(cache.list()),
        cache.limit_bytes());
  }
  for (const std::filesystem::path& layer : cache.read_only_folders())
    say("  read-only: {}", quote(layer.string()));
  say("  looked for: --cacheDir, KERF_CACHE_DIR, $XDG_CACHE_HOME/kerf, ~/.cache/kerf");
}

}  // namespace

void doctor_command(const CommandLine& line) {
  if (!line.operands().empty())
    throw ArgumentError(fmt::format("`kerf doctor` takes only flags, not {}", quote(line.operands()[0])));
  say("kerf {}, {} ONNX import", KERF_VERSION, has_onnx() ? "with" : "without");
  report_driver();
  report_gpus();
  report_nvrtc();
  report_cache(line);
}

}  // namespace kerf::cli
