// A trace in trtexec's words, which scripts parse.
#pragma once
#include "cli/commands/timing.hpp"

namespace kerf::cli {

struct SummaryOptions {
  /// Queries in each printed average. Unless it is given, only the first averages are printed.
  std::optional<std::size_t> averaged;
  std::vector<double> percentiles = {90, 95, 99};
};

/// `bytes` is what one query's compute reads and writes.
std::string summary(const Trace&, std::int64_t bytes, const SummaryOptions&);

/// What may make the figures misleading, and which flag helps.
std::vector<std::string> timing_caveats(const Trace&, std::size_t streams);

std::string layer_table(const std::vector<LayerTimes>&);

}  // namespace kerf::cli
