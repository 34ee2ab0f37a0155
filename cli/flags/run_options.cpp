#include "cli/flags/run_options.hpp"

#include <fmt/core.h>

#include "cli/flags/specs.hpp"

namespace kerf::cli {
namespace {

constexpr std::int64_t most_streams = 256;

TimingOptions timing_options(const CommandLine& line) {
  TimingOptions options{.transfers = !line.has("noDataTransfers"), .overlaps = !line.has("exposeDMA")};
  options.warm_up_ms = line.real("warmUp", 0).value_or(options.warm_up_ms);
  // A summary needs one query, also where a script asks for none and lets the duration decide.
  options.iterations =
      std::max<std::int64_t>(line.integer("iterations", 0, INT32_MAX).value_or(options.iterations), 1);
  if (const auto duration = line.text("duration"))
    options.seconds = parse_real(*duration) == -1 ? std::nullopt : line.real("duration", 0);
  return options;
}

SummaryOptions summary_options(const CommandLine& line) {
  SummaryOptions options{.averaged = line.integer("avgRuns", 1, INT32_MAX)};
  if (const auto list = line.text("percentile")) {
    options.percentiles.clear();
    for (const std::string& item : split_list(*list)) {
      const double percent = parse_real(item).value_or(-1);
      const bool is_valid = percent >= 0 && percent <= 100;
      if (!is_valid) refuse_value("percentile", "numbers from 0 to 100", item);
      options.percentiles.push_back(percent);
    }
  }
  return options;
}

Verbosity verbosity_of(const CommandLine& line) {
  const std::string level = line.text("profilingVerbosity").value_or("layer_names_only");
  if (level == "none") return Verbosity::none;
  if (level == "detailed") return Verbosity::detailed;
  if (level != "layer_names_only")
    refuse_value("profilingVerbosity", "layer_names_only, detailed or none", level);
  return Verbosity::layer_names_only;
}

void check_combinations(const CommandLine& line) {
  const auto require = [&](std::string_view flag, std::string_view partner) {
    if (line.has(flag) && !line.has(partner))
      throw ArgumentError(fmt::format("--{} needs --{}", flag, partner));
  };
  require("rtol", "check");
  require("atol", "check");
  require("arch", "saveEngine");
  if (!line.has("skipInference")) return;
  for (const std::string_view flag : {"check", "saveOutputs", "exportTimes", "exportOutput", "exportProfile",
                                      "dumpOutput", "dumpProfile"}) {
    if (line.has(flag))
      throw ArgumentError(fmt::format("--{} needs a run, which --skipInference leaves out", flag));
  }
}

}  // namespace

RunOptions::RunOptions(const CommandLine& line)
    : profile(line.integer("useProfile", 0, INT32_MAX)),
      streams(line.integer(line.has("infStreams") ? "infStreams" : "streams", 1, most_streams).value_or(1)),
      timing(timing_options(line)),
      summary(summary_options(line)),
      tolerance{line.real("rtol", 0), line.real("atol", 0)},
      verbosity(verbosity_of(line)) {
  check_combinations(line);
}

}  // namespace kerf::cli
