#include "cli/report/accuracy.hpp"

#include <algorithm>
#include <cmath>

namespace kerf::cli {

double accuracy_loss(Measure measure, const Tensor& actual, const Tensor& expected,
                     const Tolerance& tolerance) {
  const auto count = static_cast<double>(std::max<std::size_t>(actual.size(), 1));
  if (measure == Measure::l0) {
    const auto found = mismatch(actual, expected, tolerance);
    return found ? static_cast<double>(found->count) / count : 0;
  }
  const std::vector<double> got = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  double loss = 0;
  double dot = 0;
  double got_squares = 0;
  double wanted_squares = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!std::isfinite(got[i]) || !std::isfinite(wanted[i])) {
      if (runtime::is_same_number(got[i], wanted[i])) continue;
      return HUGE_VAL;
    }
    const double error = std::abs(got[i] - wanted[i]);
    loss = measure == Measure::l_inf ? std::max(loss, error)
                                     : loss + (measure == Measure::l2 ? error * error : error) / count;
    dot += got[i] * wanted[i];
    got_squares += got[i] * got[i];
    wanted_squares += wanted[i] * wanted[i];
  }
  if (measure != Measure::cosine || loss == 0) return loss;
  return dot == 0 ? 1 : std::max(1 - dot / (std::sqrt(got_squares) * std::sqrt(wanted_squares)), 0.0);
}

}  // namespace kerf::cli
