// The emulator's stand-in for the device's intrinsics.cuh. It includes no standard header, which
// keeps a kernel quick to compile.
#pragma once
#include "kerf/hooks.hpp"

#define KERF_INLINE inline
#define KERF_OUTLINED
#define KERF_UNROLL
#define KERF_ROLLED
#define KERF_EACH(index, count) for (int index = 0; index < (count); ++index)
#define KERF_CLUSTER_KERNEL(name, blocks, ...)                                       \
  extern "C" __attribute__((visibility("default"))) const int kerf_cluster = blocks; \
  extern "C" __attribute__((visibility("default"))) void name(const Args& args)
#define KERF_KERNEL(name, ...) KERF_CLUSTER_KERNEL(name, 1)
#define KERF_SHARED(Type, name) Type& name = *static_cast<Type*>(kerf_hooks.shared_memory(sizeof(Type)))
#define KERF_TABLE static const
#define memcpy __builtin_memcpy

extern "C" {
__attribute__((visibility("default"))) kerf::EmulatorHooks kerf_hooks;

#define KERF_MATH(name)         \
  double name(double) noexcept; \
  float name##f(float) noexcept;
#define KERF_MATH2(name)                \
  double name(double, double) noexcept; \
  float name##f(float, float) noexcept;
// clang-format off
KERF_MATH(fabs) KERF_MATH(floor) KERF_MATH(ceil) KERF_MATH(trunc) KERF_MATH(rint) KERF_MATH(sqrt) KERF_MATH(cbrt)
KERF_MATH(exp) KERF_MATH(exp2) KERF_MATH(expm1) KERF_MATH(log) KERF_MATH(log2) KERF_MATH(log10) KERF_MATH(log1p)
KERF_MATH(sin) KERF_MATH(cos) KERF_MATH(tan) KERF_MATH(asin) KERF_MATH(acos) KERF_MATH(atan)
KERF_MATH(sinh) KERF_MATH(cosh) KERF_MATH(tanh) KERF_MATH(asinh) KERF_MATH(acosh) KERF_MATH(atanh)
KERF_MATH(erf) KERF_MATH(erfc) KERF_MATH(lgamma) KERF_MATH(tgamma)
KERF_MATH2(pow) KERF_MATH2(fmod) KERF_MATH2(atan2) KERF_MATH2(hypot) KERF_MATH2(copysign) KERF_MATH2(fmin)
float fmaf(float, float, float) noexcept;
// clang-format on
}

namespace kerf {

inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }

inline int thread_index() { return kerf_hooks.thread_index(); }
inline unsigned block_index() { return kerf_hooks.block_index(); }

inline void let_next_kernel_start() {}
inline void wait_for_previous_kernel() {}

inline void sync_block() { kerf_hooks.barrier(false); }
inline void sync_warp() { kerf_hooks.exchange(0); }
inline int sync_block_count(bool vote) { return kerf_hooks.barrier(vote); }

inline void announce_to_cluster() {}
inline void wait_for_cluster_to_start() { kerf_hooks.cluster_barrier(); }
inline void sync_cluster() { kerf_hooks.cluster_barrier(); }
inline void store_in_peer(unsigned* word, int peer, unsigned value) {
  *static_cast<unsigned*>(kerf_hooks.in_peer(word, peer)) = value;
}

inline void make_opaque(unsigned& /*word*/) {}
template <class T>
T* opaque(T* memory) {
  return memory;
}

inline float flushed(float x) { return fabsf(x) < __FLT_MIN__ ? 0 * x : x; }
inline float hardware_exp2(float x) { return flushed(exp2f(x)); }
inline float hardware_reciprocal(float x) { return flushed(1 / flushed(x)); }
inline float hardware_divide(float a, float b) { return a / b; }
inline float maximum_or_nan(float a, float b) {
  return a != a || b != b ? a + b : a == 0 && b == 0 ? a + b : a > b ? a : b;
}

inline unsigned ballot(bool vote) {
  const unsigned* votes = kerf_hooks.exchange(vote);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= votes[lane] << lane;
  return bits;
}
inline unsigned shuffle_from(unsigned word, int lane) {
  if (lane < 0 || lane >= 32) kerf_hooks.fault("a shuffle names a lane outside the warp");
  return kerf_hooks.exchange(word)[lane];
}
inline unsigned shuffle_by(unsigned word, int distance) {
  const int own = thread_index() % 32;
  return shuffle_from(word, own + distance < 0 || own + distance >= 32 ? own : own + distance);
}
inline unsigned shuffle_up(unsigned word, int by) { return shuffle_by(word, -by); }
inline unsigned shuffle_down(unsigned word, int by) { return shuffle_by(word, by); }
inline unsigned shuffle_xor(unsigned word, int mask) {
  return shuffle_from(word, thread_index() % 32 ^ mask);
}

inline int highest_bit(unsigned bits) { return bits ? 31 - __builtin_clz(bits) : -1; }
inline int lowest_bit(unsigned bits) { return __builtin_ffs(bits) - 1; }
inline int count_bits(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned reverse_bits(unsigned bits) {
  unsigned reversed = 0;
  for (int i = 0; i < 32; ++i) reversed |= (bits >> i & 1) << (31 - i);
  return reversed;
}

// A block's threads take turns, so its shared memory needs no atomics.
inline void atomic_or(unsigned* word, unsigned bits) { *word |= bits; }
inline void atomic_xor(unsigned* word, unsigned bits) { *word ^= bits; }
template <class T>
void atomic_set(T* target, T value) {
  *target = value;
}
template <class T>
T atomic_add(T* target, T amount) {
  T seen{};
  T sum = amount;
  while (!__atomic_compare_exchange(target, &seen, &sum, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    sum = seen + amount;
  return seen;
}

template <class T>
void atomic_max(T* target, T value) {
  T seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(target, &seen, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}
template <class T>
void atomic_min(T* target, T value) {
  T seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (seen > value &&
         !__atomic_compare_exchange_n(target, &seen, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

inline long long load_published(const long long* word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }
inline void publish(long long* word, long long value) { __atomic_store_n(word, value, __ATOMIC_RELAXED); }
inline void wait_a_moment() { kerf_hooks.pause(); }
inline void order_memory() { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
inline bool compare_and_swap(long long* word, long long expected, long long value) {
  return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
inline long long load_from_host(const long long* word) { return __atomic_load_n(word, __ATOMIC_ACQUIRE); }
inline void publish_to_host(long long* word, long long value) {
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

inline void check_aligned(const void* memory, int bytes) {
  if (reinterpret_cast<unsigned long>(memory) % bytes != 0) kerf_hooks.fault("a vector access is misaligned");
}
template <int Bytes, bool Written>
void load_chunk(void* registers, const void* memory) {
  check_aligned(memory, Bytes);
  memcpy(registers, memory, Bytes);
}
template <int Bytes>
void store_chunk(void* memory, const void* registers) {
  check_aligned(memory, Bytes);
  memcpy(memory, registers, Bytes);
}

template <class Bits>
void load_bits_if(bool wanted, Bits& bits, const void* memory) {
  if (wanted) load_chunk<sizeof bits, false>(&bits, memory);
}
template <class Bits>
void store_bits_if(bool wanted, void* memory, Bits bits) {
  if (wanted) store_chunk<sizeof bits>(memory, &bits);
}

// A hint reads nothing, but these do, so that one beyond its tensor is caught.
inline void prefetch(const void* word) { (void)*static_cast<const volatile char*>(word); }
inline void prefetch(const void* first, int bytes) {
  check_aligned(first, 16);
  prefetch(first);
  prefetch(static_cast<const char*>(first) + bytes - 1);
}

inline int descending_key(float value) {
  const int bits = value != value ? 0x7fffffff : __builtin_bit_cast(int, value + 0.0F);
  return ~(bits ^ (bits >> 31 & 0x7fffffff));
}

inline float widen_f16(unsigned short bits) { return kerf_hooks.widen_f16(bits); }
inline float widen_bf16(unsigned short bits) { return __builtin_bit_cast(float, unsigned{bits} << 16); }
inline unsigned short narrow_to_f16(float value) { return kerf_hooks.narrow_to_f16(value); }

}  // namespace kerf
