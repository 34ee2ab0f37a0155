// The flags of `run` that need no model, read before any work so that a mistake in them costs no wait.
#pragma once
#include "cli/flags/command_line.hpp"
#include "cli/io/exports.hpp"
#include "cli/report/check.hpp"
#include "cli/report/summary.hpp"

namespace kerf::cli {

struct RunOptions {
  explicit RunOptions(const CommandLine&);

  std::optional<std::size_t> profile;
  std::size_t streams = 1;
  TimingOptions timing;
  SummaryOptions summary;
  Tolerance tolerance;
  Verbosity verbosity = Verbosity::layer_names_only;
};

}  // namespace kerf::cli
