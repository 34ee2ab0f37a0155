// Cheaper forms of f32 functions, for results that end in 16 bits or fewer. Each is good to 2^-16 of its
// result, and keeps the limits at infinity.
#pragma once
#include "kerf/numbers.cuh"

namespace kerf {

/// As the square of a power of two, which reaches the subnormal numbers that the hardware's power flushes.
KERF_INLINE float quick_exp(float x) {
  const float root = hardware_exp2(x * 0.72134752f);
  return root * root;
}

KERF_INLINE float quick_divide(float a, float b) { return hardware_divide(a, b); }

/// Of the two zeros, it takes the positive one.
KERF_INLINE float quick_maximum(float a, float b) { return maximum_or_nan(a, b); }

KERF_INLINE float quick_sigmoid(float x) { return hardware_reciprocal(1 + hardware_exp2(x * -1.44269504f)); }

KERF_INLINE float quick_silu(float x) { return maximum_or_nan(x, -1e4f) * quick_sigmoid(x); }

/// The normal distribution's tail past |x| is its density times a polynomial in 1 / (1 + 0.3 |x|).
KERF_INLINE float quick_gelu(float x) {
  const float size = fminf(fabsf(x), 20);
  const float t = hardware_reciprocal(fmaf(size, 0.3f, 1));
  constexpr float coefficients[] = {0.221738405f, -0.023194048f, 0.147405095f, 0.112974019f, 0.120142463f};
  float polynomial = -0.0790644658f;
  KERF_FOR (i, 5) polynomial = fmaf(polynomial, t, coefficients[i]);
  return fmaf(-size * t * polynomial, hardware_exp2(size * size * -0.72134752f), maximum_or_nan(x, 0));
}

}  // namespace kerf
