#include "runtime/testing/comparison.hpp"

#include <fmt/core.h>

#include <cmath>
#include <functional>

#include "runtime/arguments/strides.hpp"

namespace kerf::runtime {
namespace {

double usual_tolerance(DType dtype) {
  switch (dtype) {
    case f16: return 4e-3;
    case bf16: return 3e-2;
    case f8e4m3: return 0.125;
    case f8e5m2: return 0.25;
    case f32: return 1e-4;
    default: return 1e-10;
  }
}

double mean_magnitude(const std::vector<double>& values) {
  double mean = 0;
  double count = 0;
  for (const double value : values) {
    if (std::isfinite(value)) mean += (std::abs(value) - mean) / ++count;
  }
  return mean;
}

template <class T, class Agree>
std::optional<Mismatch> compare(const std::vector<T>& actual, const std::vector<T>& expected,
                                const Sizes& shape, const Agree& agree) {
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!agree(actual[i], expected[i]) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  return Mismatch{wrong,
                  fmt::format("{} of {} elements differ; the first, at {}, is {} and should be {}", wrong,
                              actual.size(), place_text(first, shape), actual[first], expected[first])};
}

}  // namespace

std::optional<Mismatch> mismatch(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (!is_float(actual.dtype()) && !is_float(expected.dtype())) {
    return compare(actual.to_vector<std::int64_t>(), expected.to_vector<std::int64_t>(), actual.shape(),
                   std::equal_to());
  }
  const std::vector<double> wanted = expected.to_vector<double>();
  const double relative = tolerance.relative.value_or(usual_tolerance(actual.dtype()));
  const double absolute = tolerance.absolute.value_or(relative * mean_magnitude(wanted));
  auto found = compare(actual.to_vector<double>(), wanted, actual.shape(), [&](double is, double should) {
    if (!std::isfinite(is) || !std::isfinite(should)) return is_same_number(is, should);
    return std::abs(is - should) <= absolute + relative * std::abs(should);
  });
  if (found) found->text += fmt::format(" (rtol {:g}, atol {:g})", relative, absolute);
  return found;
}

std::string place_text(std::size_t index, Sizes shape) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::size_t size = shape[axis];
    shape[axis] = index % size;
    index /= size;
  }
  return shape_text(shape);
}

bool is_same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace kerf::runtime
