// Gradients against finite differences.
#pragma once
#include <functional>

#include "harness/examples.hpp"

namespace kerf::test {

/// A function of f64 tensors of constant shapes. It takes other data, such as indices, from the examples.
using Differentiable = std::function<Values(Examples&, const Values&)>;

/// Expects that the function's vjp at this point, for random cotangents, is what central differences give.
void expect_gradient(Examples&, const std::string& label, const Differentiable&,
                     const std::vector<HostTensor>& point, Where = Where::here());

/// The function's vjp, as a function whose gradient is of second order.
Differentiable gradient_of(const Differentiable&);

/// 1e-7 in f64: what the differences themselves are good for.
inline constexpr Tolerance difference_error{.epsilons = 1e-7 * 0x1p52};

}  // namespace kerf::test
