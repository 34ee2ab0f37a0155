// The element types, and the arithmetic whose meaning C++ leaves open.
#pragma once
#include "kerf/intrinsics.cuh"

#define KERF_FOR(index, count) KERF_UNROLL for (int index = 0; index < (count); ++index)

namespace kerf {

using u8 = unsigned char;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
struct f16 {
  unsigned short bits;
};
struct bf16 {
  unsigned short bits;
};
// As structs of one byte, pointers to these would make NVRTC 13.0 fail wherever they are said to be global.
enum class f8e4m3 : u8 {};
enum class f8e5m2 : u8 {};

template <class T>
struct UnsignedOf {
  using Type = u32;
};
template <>
struct UnsignedOf<i64> {
  using Type = u64;
};
template <class T>
using Unsigned = typename UnsignedOf<T>::Type;

template <class To, class From>
KERF_INLINE To from_bits(From bits) {
  To value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

KERF_INLINE float widen(f16 x) { return widen_f16(x.bits); }
KERF_INLINE float widen(bf16 x) { return widen_bf16(x.bits); }
KERF_INLINE f16 to_f16(float x) { return {narrow_to_f16(x)}; }
KERF_INLINE bf16 to_bf16(float x) {
#ifdef KERF_HAS_BF16
  return {narrow_to_bf16(x)};
#else
  const u32 bits = from_bits<u32>(x);
  return {static_cast<unsigned short>(x != x ? 0x7fff : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16)};
#endif
}

/// The bits of the nearest finite 8-bit float with this many digits after the point, or of its NaN.
template <int Digits>
KERF_INLINE u8 round_to_fp8(float x) {
  constexpr u32 bias = Digits == 3 ? 7 : 15;
  constexpr float largest = Digits == 3 ? 448 : 57344;
  constexpr int dropped = 23 - Digits;
  // A sum with this number has the spacing of the subnormals.
  constexpr u32 subnormal = (127 - bias + dropped + 1) << 23;
  const float size = fabsf(x) < largest ? fabsf(x) : largest;
  const u32 bits = from_bits<u32>(size);
  const u32 rounded =
      bits < (128 - bias) << 23
          ? from_bits<u32>(size + from_bits<float>(subnormal)) - subnormal
          : (bits - ((127 - bias) << 23) + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
  return x != x ? 0x7f : rounded | (from_bits<u32>(x) >> 24 & 0x80);
}

KERF_INLINE float widen(f8e5m2 x) { return widen_f16(u8(x) << 8); }
#ifdef KERF_HAS_FP8
KERF_INLINE float widen(f8e4m3 x) { return widen_f16(e4m3_to_f16(u8(x))); }
KERF_INLINE f8e4m3 to_f8e4m3(float x) { return f8e4m3(narrow_to_e4m3(x)); }
KERF_INLINE f8e5m2 to_f8e5m2(float x) { return f8e5m2(narrow_to_e5m2(x)); }
#else
KERF_INLINE float widen(f8e4m3 x) {
  const int size = u8(x) & 0x7f;
  return widen_f16(size == 0x7f ? 0x7fff : (u8(x) & 0x80) << 8 | size << 7) * 256;
}
KERF_INLINE f8e4m3 to_f8e4m3(float x) { return f8e4m3(round_to_fp8<3>(x)); }
KERF_INLINE f8e5m2 to_f8e5m2(float x) { return f8e5m2(round_to_fp8<2>(x)); }
#endif

/// One of the four words of a block of Philox4x32-10.
KERF_INLINE u32 philox_word(u64 key, u64 block, int word) {
  u32 a = u32(block), b = u32(block >> 32), c = 0, d = 0;
  KERF_FOR (round, 10) {
    const u64 first = u64(a) * 0xD2511F53U, second = u64(c) * 0xCD9E8D57U;
    a = u32(second >> 32) ^ b ^ (u32(key) + round * 0x9E3779B9U);
    c = u32(first >> 32) ^ d ^ (u32(key >> 32) + round * 0xBB67AE85U);
    b = u32(second);
    d = u32(first);
  }
  return word & 2 ? (word & 1 ? d : c) : word & 1 ? b : a;
}
KERF_INLINE u32 philox_word(u64 key, u64 place) { return philox_word(key, place >> 2, int(place & 3)); }

template <class T>
KERF_INLINE constexpr T greatest() {
  return T(-1) > 0 ? T(-1) : T(~0ULL >> (65 - 8 * sizeof(T)));
}
template <class T>
KERF_INLINE constexpr T lowest() {
  return T(~greatest<T>());
}

template <class T, class Real>
KERF_INLINE T saturate_to(Real x) {
  return x != x                     ? T(0)
         : x <= Real(lowest<T>())   ? lowest<T>()
         : x >= Real(greatest<T>()) ? greatest<T>()
                                    : T(x);
}

KERF_INLINE i32 clamped_to_i32(i64 x) {
  return x == i32(x) ? i32(x) : x < 0 ? lowest<i32>() : greatest<i32>();
}

/// A mask of 0 to 32 bits.
KERF_INLINE constexpr u32 low_bits(int count) { return u32((1ULL << count) - 1); }
KERF_INLINE int bits_needed(u64 x) { return 1 + (x >> 32 ? 32 + highest_bit(x >> 32) : highest_bit(x)); }
KERF_INLINE int lowest_bit(u64 bits) {
  return u32(bits) ? lowest_bit(u32(bits)) : 32 + lowest_bit(u32(bits >> 32));
}

template <class T>
KERF_INLINE T wrapping_add(T a, T b) {
  return T(Unsigned<T>(a) + Unsigned<T>(b));
}
template <class T>
KERF_INLINE T wrapping_subtract(T a, T b) {
  return T(Unsigned<T>(a) - Unsigned<T>(b));
}
template <class T>
KERF_INLINE T wrapping_multiply(T a, T b) {
  return T(Unsigned<T>(a) * Unsigned<T>(b));
}
template <class T>
KERF_INLINE T wrapping_negate(T a) {
  return T(0 - Unsigned<T>(a));
}
template <class T>
KERF_INLINE T shift_left(T a, T by) {
  return u64(by) < 64 ? T(u64(a) << by) : T(0);
}
template <class T>
KERF_INLINE T shift_right(T a, T by) {
  return T(i64(a) >> (u64(by) < 64 ? by : 63));
}

// Each gives 0 for a divisor of 0.
template <class T>
KERF_INLINE T truncated_remainder(T a, T b) {
  return b == 0 || b == -1 ? 0 : a % b;
}
template <class T>
KERF_INLINE T floor_remainder(T a, T b) {
  const T rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
template <class T>
KERF_INLINE T floor_quotient(T a, T b) {
  return b == 0 ? 0 : b == -1 ? wrapping_negate(a) : a / b - (a % b != 0 && (a < 0) != (b < 0));
}
// The same for indices known to be nonnegative, which is much cheaper. They divide outside any branch, so
// that the compiler does it once for all uses.
template <class T>
KERF_INLINE T quotient(T a, T b) {
  return T(Unsigned<T>(b == 0 ? 0 : a) / Unsigned<T>(b == 0 ? 1 : b));
}
template <class T>
KERF_INLINE T modulo(T a, T b) {
  return T(Unsigned<T>(a) % Unsigned<T>(b == 0 ? 1 : b));
}

/// The upper half of the product. The compiler would repeat CUDA's own function for each use.
KERF_INLINE u64 multiply_high(u64 a, u64 b) {
  const u64 middle = (a >> 32) * u32(b) + (u64(u32(a)) * u32(b) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + ((u32(a) * (b >> 32) + u32(middle)) >> 32);
}

// The same by a multiplication, with the host's `reciprocal` of 2^62 / b.
template <class T>
KERF_INLINE T quotient(T a, T b, u64 reciprocal) {
  if constexpr (sizeof(T) == 4) {
    const u64 above = reciprocal + 1;
    return T((u64(u32(above >> 32)) * u32(a) + (u64(u32(above)) * u32(a) >> 32)) >> 30);
  } else {
    const u64 low = multiply_high(reciprocal, u64(a) << 2);
    return T(low + (u64(a) - low * u64(b) > u64(b) - 1));
  }
}

template <class T>
KERF_INLINE T modulo(T a, T b, u64 reciprocal) {
  return b == 0 ? 0 : T(Unsigned<T>(a) - Unsigned<T>(quotient(a, b, reciprocal)) * Unsigned<T>(b));
}

template <class T>
KERF_INLINE T integer_power(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Unsigned<T> result = 1;
  for (Unsigned<T> square = base, left = exponent; left != 0; left >>= 1, square *= square) {
    if (left & 1) result *= square;
  }
  return T(result);
}

template <class T>
KERF_INLINE T minimum(T a, T b) {
  return a <= b || a != a ? a : b;
}
template <class T>
KERF_INLINE T maximum(T a, T b) {
  return a >= b || a != a ? a : b;
}

/// An integer that orders as the float does, with -0 equal to +0 and any NaN greatest.
KERF_INLINE i32 order_key(float x) { return ~descending_key(x); }
KERF_INLINE i64 order_key(double x) {
  const i64 bits = from_bits<i64>(x + 0.0);
  return x != x ? greatest<i64>() : bits ^ (bits >> 63 & greatest<i64>());
}

/// Only 0 times infinity makes a NaN of two numbers.
template <class T>
KERF_INLINE T absorbing_multiply(T a, T b) {
  const T product = a * b;
  return product != product && a == a && b == b ? T(0) : product;
}
#ifdef KERF_HAS_MINIMUM_OR_NAN
KERF_INLINE float absorbing_multiply(float a, float b) {
  const float product = a * b;
  return product != product ? minimum_or_nan(fabsf(a), fabsf(b)) : product;
}
#endif

/// Good to two units in the last place, and with no branch for the rare cases.
KERF_INLINE float near_quotient(float a, float b) { return hardware_divide(a, b); }
KERF_INLINE double near_quotient(double a, double b) { return a / b; }

// The activations bound their first factor, which changes nothing but NaN at -inf into the limit, 0.
#define KERF_REAL_FUNCTIONS(T, f)                                                        \
  KERF_INLINE T real_remainder(T a, T b) {                                               \
    const T rest = fmod##f(a, b);                                                        \
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;                         \
  }                                                                                      \
  KERF_INLINE T real_floor_div(T a, T b) {                                               \
    const T rest = fmod##f(a, b);                                                        \
    if (rest != rest) return floor##f(a / b);                                            \
    return rint##f((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);       \
  }                                                                                      \
  KERF_INLINE T sigmoid(T x) { return near_quotient(T(1), 1 + exp##f(-x)); }             \
  KERF_INLINE T silu(T x) { return near_quotient(maximum(x, T(-1e4)), 1 + exp##f(-x)); } \
  KERF_INLINE T logaddexp(T a, T b) {                                                    \
    return (a < b ? b : a) + log1p##f(a == b ? T(1) : exp##f(-fabs##f(a - b)));          \
  }
KERF_REAL_FUNCTIONS(float, f)
KERF_REAL_FUNCTIONS(double, )

/// The normal distribution's tail past `size` is exp(-size^2 / 2) times this polynomial in 1 / (1 + 0.3
/// size). The coefficients are a minimax fit up to a size of 14, the highest first.
template <int Count>
KERF_INLINE float tail_factor(float size, const float (&coefficients)[Count]) {
  const float t = hardware_reciprocal(fmaf(size, 0.3f, 1));
  float polynomial = coefficients[0];
  KERF_FOR (i, Count - 1) polynomial = fmaf(polynomial, t, coefficients[i + 1]);
  return t * polynomial;
}

template <class Factor>
KERF_INLINE float gelu_by(float x, Factor factor) {
  const float size = fminf(fabsf(x), 20);
  return fmaf(-size * factor(size), hardware_exp2(size * size * -0.72134752f), maximum_or_nan(x, 0));
}

/// As accurate as the formula for doubles would be in floats, with less than half of its instructions.
KERF_INLINE float gelu(float x) {
  return gelu_by(x, [](float size) {
    return tail_factor(size, {0.0356748477f, -0.157203346f, 0.206353903f, -0.0536839701f, 0.12856178f,
                              0.0999134555f, 0.120753966f, 0.119629301f});
  });
}
KERF_INLINE double gelu(double x) { return 0.5 * maximum(x, -1e4) * erfc(x * -0.7071067811865476); }

}  // namespace kerf
