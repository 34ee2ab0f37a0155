#include "cli/commands/building.hpp"

#include <unistd.h>

#include <algorithm>

#include "cli/flags/profiles.hpp"
#include "cli/io/console.hpp"
#include "kerf/diagnostics.hpp"
#include "runtime/access.hpp"
#include "runtime/backends/backend.hpp"
#include "runtime/backends/cuda/archs.hpp"
#include "runtime/backends/cuda/nvrtc.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

constexpr int most_timings = 10'000;

void show_progress(std::size_t done, std::size_t total) {
  constexpr std::size_t width = 30;
  constexpr std::string_view erase_line = "\r\x1b[K";
  const std::size_t filled = total == 0 ? width : width * done / total;
  fmt::print(stderr, "\rCompiling [{:<{}}] {}/{}{}", std::string(filled, '#'), width, done, total,
             done == total ? erase_line : "");
}

bool asks_for_ampere(const CommandLine& line) {
  const std::string level = line.text("hardwareCompatibilityLevel").value_or("none");
  if (level != "none" && level != "ampere+" && level != "sameComputeCapability")
    refuse_value("hardwareCompatibilityLevel", "none, ampere+ or sameComputeCapability", level);
  return level == "ampere+";
}

}  // namespace

Device chosen_device(const CommandLine& line) {
  const auto name = line.text("device");
  if (!name) return Device::best();
  if (name == "cpu") return Device::cpu();
  if (name == "emulator") return Device::emulator();
  const auto ordinal = parse_integer(name->starts_with("cuda:") ? name->substr(5) : *name);
  if (!ordinal || *ordinal < 0 || *ordinal > INT32_MAX)
    refuse_value("device", "a GPU's number, cpu or emulator", *name);
  return Device::cuda(static_cast<int>(*ordinal));
}

Options cache_options(const CommandLine& line) { return {.cache_dir = line.text("cacheDir").value_or("")}; }

Builder::Builder(const CommandLine& line, Device device)
    : line_(line), device_(device), serves_ampere_(asks_for_ampere(line)), site_(cache_options(line)) {
  if (line.has("noBuilderCache")) site_.cache_dir = scratch_.emplace().path();
  if (isatty(STDERR_FILENO)) site_.progress = show_progress;
  line.note_tolerated();
}

std::optional<Tuning> Builder::tuning() const {
  Tuning tuning{.timing_cache = line_.text("timingCacheFile").value_or("")};
  tuning.min_timing = line_.integer("minTiming", 1, most_timings).value_or(tuning.min_timing);
  tuning.avg_timing = line_.integer("avgTiming", 1, most_timings).value_or(tuning.avg_timing);
  if (!line_.has("best") && !line_.has("timingCacheFile")) {
    if (line_.has("minTiming") || line_.has("avgTiming"))
      note("--minTiming and --avgTiming change nothing without --best");
    return std::nullopt;
  }
  if (device_.is_cuda()) {
    tuning.gpu = runtime::Access::backend(device_).ordinal();
  } else if (line_.command() == Command::run || !std::filesystem::exists(tuning.timing_cache)) {
    note("nothing is tuned, since that needs a GPU");
    return std::nullopt;
  }
  return tuning;
}

Options Builder::options(const Model& model, const NamedSizes& given) const {
  const Options own = model.bundle ? model.bundle->options() : Options();
  Options options = site_;
  const bool keeps_profiles = model.bundle && !has_profile_flags(line_) && !line_.has("shapes");
  options.profiles = keeps_profiles ? own.profiles : make_profiles(model, line_, given);
  options.checked = own.checked;
  options.fast_math = own.fast_math || line_.has("best");
  options.tuning = tuning();
  for (const Profile& profile : options.profiles.empty() ? std::vector<Profile>(1) : options.profiles) {
    const std::string missing =
        missing_sizes(model, with_opts(model, NamedSizes(given.size(), unknown_size), profile));
    if (!options.tuning || missing.empty()) continue;
    note("nothing is tuned, since that needs a size for {}; see --optShapes", missing);
    options.tuning.reset();
  }
  return options;
}

std::vector<std::string> Builder::archs() const {
  std::vector<std::string> archs;
  if (const auto list = line_.text("arch")) {
    archs = split_list(*list);
  } else if (device_.is_cuda()) {
    archs.push_back(runtime::arch_name(runtime::nvrtc_target(runtime::Access::backend(device_).arch()).arch));
  }
  if (serves_ampere_ && std::ranges::count(archs, "sm_80") == 0) archs.emplace_back("sm_80");
  return archs;
}

void save_bundle(const Bundle& bundle, const std::string& path) {
  bundle.save(path);
  say("Saved the bundle {}, for {}", quote(path), join(bundle.archs(), ", "));
}

std::string entries_text(const std::vector<CacheEntry>& entries) {
  std::uint64_t bytes = 0;
  for (const CacheEntry& entry : entries) bytes += entry.bytes;
  return fmt::format("{} of {}", counted(entries.size(), "kernel"), counted(bytes, "byte"));
}

std::string cache_activity() {
  const CacheCounters counters = cache_counters();
  return fmt::format("{} compiled in {:.1f} s, {} from the cache", counted(counters.compiles, "kernel"),
                     counters.compile_seconds, counters.disk_hits);
}

}  // namespace kerf::cli
