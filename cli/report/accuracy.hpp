// trtexec's measures of how far an output is from its reference. Less is better, and 0 is a match.
#pragma once
#include <array>

#include "runtime/testing/comparison.hpp"

namespace kerf::cli {

using runtime::Tolerance;

/// The share of elements outside the tolerance; the mean absolute, mean squared and largest error; and 1 less
/// the cosine between the two.
enum class Measure : std::uint8_t { l0, l1, l2, l_inf, cosine };
/// As --accuracyAlgorithm spells them.
inline constexpr std::array<std::string_view, 5> measure_names{"l0", "l1", "l2", "lInf", "cos"};

/// Both have one dtype and shape. A NaN or infinity that the other lacks gives a loss that passes no
/// threshold, or for `l0` counts as one element.
double accuracy_loss(Measure, const Tensor& actual, const Tensor& expected, const Tolerance&);

}  // namespace kerf::cli
