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

/// Near 0 the difference would lose its digits, and there tanh is its argument.
KERF_INLINE float quick_tanh(float x) {
  const float far = fmaf(hardware_reciprocal(1 + hardware_exp2(x * 2.88539008f)), -2, 1);
  return fabsf(x) < 0.04f ? fmaf(x * x * -0.33333333f, x, x) : far;
}

KERF_INLINE float quick_tail_factor(float size) {
  return tail_factor(size,
                     {-0.0790644658f, 0.221738405f, -0.023194048f, 0.147405095f, 0.112974019f, 0.120142463f});
}

KERF_INLINE float quick_gelu(float x) {
  return gelu_by(x, [](float size) { return quick_tail_factor(size); });
}

KERF_INLINE float quick_erfc(float x) {
  const float tail = 2 * quick_tail_factor(fabsf(x) * 1.41421356f) * quick_exp(-x * x);
  return x < 0 ? 2 - tail : tail;
}

KERF_INLINE float quick_add(float a, float b, float c) { return fmaf(a, b, c); }

}  // namespace kerf
