// Test data in host memory, and its comparison.
#pragma once
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <string>

#include "kerf/tensor.hpp"

namespace kerf::test {

using Reals = std::vector<double>;
using Integers = std::vector<std::int64_t>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

std::int64_t element_count(const Sizes&);

/// Dense, row-major elements as a device stores them. Values are converted to the dtype as `cast` does.
struct HostTensor {
  HostTensor() = default;
  /// All zeros.
  HostTensor(DType, Sizes);
  HostTensor(DType, Sizes, const Reals&);
  HostTensor(DType, Sizes, const Integers&);
  HostTensor(DType, Sizes, std::initializer_list<double>);

  std::int64_t size() const { return element_count(shape); }
  Reals reals() const;
  Integers integers() const;
  HostTensor reshaped(Sizes) const;
  Tensor to(Device) const;

  DType dtype = f32;
  Sizes shape;
  std::vector<std::byte> bytes;
};

HostTensor to_host(const Tensor&);

/// A 1-D tensor.
HostTensor vector_of(DType, const Reals&);
HostTensor filled(DType, const Sizes&, double value);
/// 0, 1, 2, ... in row-major order.
HostTensor counting(DType, const Sizes&);
/// Uniform in [low, high), the same on every machine for one seed.
HostTensor uniform(DType, const Sizes&, std::uint64_t seed, double low = -1, double high = 1);
/// Whole numbers in [low, high], whose sums are exact in any order.
HostTensor whole_numbers(DType, const Sizes&, std::uint64_t seed, int low, int high);

/// The gap between 1 and the next value of a float dtype.
double epsilon_of(DType);

/// Floats may differ by `epsilons` of their dtype, times the larger of `scale` and the expected magnitude.
/// Integers, infinities and NaN must always match.
struct Tolerance {
  double epsilons = 0;
  double scale = 1;
};

/// Empty if dtype, shape and values agree; else a description of the first difference.
std::string difference(const HostTensor& actual, const HostTensor& expected, Tolerance = {});
/// The same, but the sign of a zero counts too. Which NaN a NaN is does not.
std::string bit_difference(const HostTensor& actual, const HostTensor& expected);

}  // namespace kerf::test
