// The flags of `run` that need no model, read before any work so that a mistake in them costs no wait.
#pragma once
#include "cli/flags/command_line.hpp"
#include "cli/io/exports.hpp"
#include "cli/report/accuracy.hpp"
#include "cli/report/summary.hpp"

namespace kerf::cli {

struct RunOptions {
  explicit RunOptions(const CommandLine&);

  std::optional<std::size_t> profile;
  std::size_t streams = 1;
  bool uses_cuda_graph = false;
  TimingOptions timing;
  SummaryOptions summary;
  Tolerance tolerance;
  std::optional<double> accuracy_threshold;
  Measure accuracy_measure = Measure::l0;
  Verbosity verbosity = Verbosity::layer_names_only;
};

}  // namespace kerf::cli
