#include "cli/flags/run_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/flags/specs.hpp"

namespace kerf::cli {
namespace {

constexpr std::int64_t most_streams = 256;
constexpr double longest_idle_ms = 3600e3;

TimingOptions timing_options(const CommandLine& line) {
  TimingOptions options{.transfers = !line.is_on("noDataTransfers", "includeDataTransfers"),
                        .overlaps = !line.has("exposeDMA")};
  options.warm_up_ms = line.real("warmUp", 0).value_or(options.warm_up_ms);
  options.idle_ms = line.real("idleTime", 0).value_or(0);
  if (options.idle_ms > longest_idle_ms) refuse_value("idleTime", "at most an hour", *line.text("idleTime"));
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
  if (level == "detailed" || level == "verbose") return Verbosity::detailed;
  if (level != "layer_names_only" && level != "default")
    refuse_value("profilingVerbosity", "layer_names_only, detailed or none", level);
  return Verbosity::layer_names_only;
}

Measure measure_of(const CommandLine& line) {
  const std::string name = line.text("accuracyAlgorithm").value_or("l0");
  const auto* const found = std::ranges::find(measure_names, name);
  if (found == measure_names.end()) refuse_value("accuracyAlgorithm", "l0, l1, l2, lInf or cos", name);
  return static_cast<Measure>(found - measure_names.begin());
}

void check_combinations(const CommandLine& line) {
  const auto require = [&](std::string_view flag, std::string_view partner) {
    if (line.has(flag) && !line.has(partner))
      throw ArgumentError(fmt::format("--{} needs --{}", flag, partner));
  };
  for (const std::string_view flag : {"rtol", "atol"}) {
    if (line.has(flag) && !line.has("check") && !line.has("loadRefOutputs"))
      throw ArgumentError(fmt::format("--{} needs --check or --loadRefOutputs", flag));
  }
  require("accuracyThreshold", "loadRefOutputs");
  require("accuracyAlgorithm", "accuracyThreshold");
  require("arch", "saveEngine");
  if (!line.has("skipInference")) return;
  for (const std::string_view flag : {"check", "loadRefOutputs", "saveOutputs", "exportTimes", "exportOutput",
                                      "exportProfile", "dumpOutput", "dumpProfile"}) {
    if (line.has(flag))
      throw ArgumentError(fmt::format("--{} needs a run, which --skipInference leaves out", flag));
  }
}

}  // namespace

RunOptions::RunOptions(const CommandLine& line)
    : profile(line.integer("useProfile", 0, INT32_MAX)),
      streams(line.integer(line.has("infStreams") ? "infStreams" : "streams", 1, most_streams).value_or(1)),
      uses_cuda_graph(line.is_on("useCudaGraph", "noCudaGraph")),
      timing(timing_options(line)),
      summary(summary_options(line)),
      tolerance{line.real("rtol", 0), line.real("atol", 0)},
      accuracy_threshold(line.real("accuracyThreshold", 0)),
      accuracy_measure(measure_of(line)),
      verbosity(verbosity_of(line)) {
  check_combinations(line);
}

}  // namespace kerf::cli
