// Compares an output with what it should be.
#pragma once
#include <optional>
#include <string>

#include "kerf/tensor.hpp"

namespace kerf::runtime {

/// A float may be off by `absolute + relative * |expected|`. Integers, infinities and NaN must match.
struct Tolerance {
  /// Nothing: one that suits the dtype.
  std::optional<double> relative;
  /// Nothing: `relative` times the mean magnitude of the expected values, since a sum that cancels keeps
  /// the rounding errors of its terms.
  std::optional<double> absolute;
};

struct Mismatch {
  /// Of the elements that differ.
  std::size_t count;
  std::string text;
};
/// How the two differ, or nothing if they agree. They have one shape.
std::optional<Mismatch> mismatch(const Tensor& actual, const Tensor& expected, const Tolerance&);

/// The coordinates of an element, by its number in row-major order: "[2, 0]".
std::string place_text(std::size_t index, Sizes shape);

/// Equal, or both NaN.
bool is_same_number(double, double);

}  // namespace kerf::runtime
