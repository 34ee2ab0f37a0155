#include "cli/report/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/check.hpp"

namespace kerf::cli {

Statistics::Statistics(std::vector<double> samples) : sorted_(std::move(samples)) {
  ensure(!sorted_.empty(), "statistics of nothing");
  std::ranges::sort(sorted_);
}

double Statistics::total() const { return std::accumulate(sorted_.begin(), sorted_.end(), 0.0); }

double Statistics::median() const {
  return std::midpoint(sorted_[(sorted_.size() - 1) / 2], sorted_[sorted_.size() / 2]);
}

double Statistics::percentile(double percent) const {
  // In single precision, whose rounding decides which sample trtexec picks.
  const float share_above = 1 - static_cast<float>(percent) / 100;
  const auto above = static_cast<std::size_t>(share_above * static_cast<float>(sorted_.size()));
  return sorted_[sorted_.size() - 1 - std::min(above, sorted_.size() - 1)];
}

double Statistics::variation() const {
  const double centre = mean();
  double squares = 0;
  for (const double sample : sorted_) squares += (sample - centre) * (sample - centre);
  return centre == 0 ? 0 : std::sqrt(squares / static_cast<double>(sorted_.size())) / centre;
}

}  // namespace kerf::cli
