// The figures of trtexec's summary, by its definitions.
#pragma once
#include <vector>

namespace kerf::cli {

class Statistics {
 public:
  /// There is at least one sample.
  explicit Statistics(std::vector<double> samples);

  double min() const { return sorted_.front(); }
  double max() const { return sorted_.back(); }
  double total() const;
  double mean() const { return total() / static_cast<double>(sorted_.size()); }
  double median() const;
  /// From 0 to 100. It is one of the samples.
  double percentile(double percent) const;
  /// The standard deviation over the mean.
  double variation() const;

 private:
  std::vector<double> sorted_;
};

}  // namespace kerf::cli
