// All that kernels take from the hardware. The emulator replaces this one header with its own.
#pragma once

#define KERF_INLINE __forceinline__
#define KERF_OUTLINED __attribute__((noinline))
#define KERF_UNROLL _Pragma("unroll")
#define KERF_ROLLED _Pragma("unroll 1")
#define KERF_KERNEL(name, ...) \
  extern "C" __global__ __launch_bounds__(__VA_ARGS__) void name(const __grid_constant__ Args args)
#define KERF_CLUSTER_KERNEL(name, blocks, ...)   \
  extern "C" __global__ __cluster_dims__(blocks) \
      __launch_bounds__(__VA_ARGS__) void name(const __grid_constant__ Args args)
#define KERF_SHARED(Type, name) __shared__ Type name
#define KERF_TABLE __device__ const

// A loop that is unrolled for certain. `#pragma unroll` gives up once the optimiser has moved work
// that also follows the loop into its head, and then the registers that it indexes go to memory.
#define KERF_EACH(index, count) kerf::Unrolled<count>()* [&](int index) __attribute__((always_inline))

namespace kerf {

template <int Count, int First = 0>
struct Unrolled {
  template <class Body>
  KERF_INLINE void operator*(const Body& body) const {
    body(First);
    if constexpr (First + 1 < Count) Unrolled<Count, First + 1>() * body;
  }
};

KERF_INLINE int thread_index() { return threadIdx.x; }
KERF_INLINE unsigned block_index() { return blockIdx.x; }

// From sm_90 on, a run's kernel is set up while the one before it still works. It touches no memory until
// that one has ended.
KERF_INLINE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
KERF_INLINE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

KERF_INLINE void sync_block() { __syncthreads(); }
KERF_INLINE void sync_warp() { __syncwarp(); }
KERF_INLINE int sync_block_count(bool vote) { return __syncthreads_count(vote); }

#if __CUDA_ARCH__ >= 900
// A block may write to its peers only once all have started. It says so early, and waits for them late.
KERF_INLINE void announce_to_cluster() { asm volatile("barrier.cluster.arrive.relaxed.aligned;"); }
KERF_INLINE void wait_for_cluster_to_start() { asm volatile("barrier.cluster.wait.aligned;" : : : "memory"); }
KERF_INLINE void sync_cluster() {
  asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" : : : "memory");
}

/// Writes the word that another block of the cluster has at this place in its shared memory.
KERF_INLINE void store_in_peer(unsigned* word, int peer, unsigned value) {
  unsigned address = __cvta_generic_to_shared(word);
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(peer));
  asm volatile("st.shared::cluster.u32 [%0], %1;" : : "r"(address), "r"(value) : "memory");
}
#endif

// All 32 lanes take part in each of these.
KERF_INLINE unsigned ballot(bool vote) { return __ballot_sync(~0U, vote); }
KERF_INLINE unsigned shuffle_from(unsigned word, int lane) { return __shfl_sync(~0U, word, lane); }
KERF_INLINE unsigned shuffle_up(unsigned word, int by) { return __shfl_up_sync(~0U, word, by); }
KERF_INLINE unsigned shuffle_down(unsigned word, int by) { return __shfl_down_sync(~0U, word, by); }
KERF_INLINE unsigned shuffle_xor(unsigned word, int mask) { return __shfl_xor_sync(~0U, word, mask); }

KERF_INLINE int highest_bit(unsigned bits) { return 31 - __clz(bits); }
KERF_INLINE int lowest_bit(unsigned bits) { return __ffs(bits) - 1; }
KERF_INLINE int count_bits(unsigned bits) { return __popc(bits); }
KERF_INLINE unsigned reverse_bits(unsigned bits) { return __brev(bits); }

/// Has the compiler forget where the word came from, and so what else it has made of it.
KERF_INLINE void make_opaque(unsigned& word) { asm volatile("" : "+r"(word)); }
/// The same for an address, so that the compiler adds to it instead of working out each neighbour's anew.
template <class T>
KERF_INLINE T* opaque(T* memory) {
  asm("" : "+l"(memory));
  return memory;
}

// Each is good to about 2^-22. The first two flush subnormal numbers to zero.
KERF_INLINE float hardware_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
KERF_INLINE float hardware_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
KERF_INLINE float hardware_divide(float a, float b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

KERF_INLINE float maximum_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a != a || b != b ? a + b : fmaxf(a, b);
#endif
}

KERF_INLINE void atomic_or(unsigned* word, unsigned bits) { atomicOr(word, bits); }
KERF_INLINE void atomic_xor(unsigned* word, unsigned bits) { atomicXor(word, bits); }
KERF_INLINE void atomic_set(int* target, int value) { atomicExch(target, value); }
KERF_INLINE void atomic_set(long long* target, long long value) {
  atomicExch(reinterpret_cast<unsigned long long*>(target), value);
}
template <class T>
KERF_INLINE T atomic_add(T* target, T amount) {
  return atomicAdd(target, amount);
}
KERF_INLINE long long atomic_add(long long* target, long long amount) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(target), amount);
}

template <class T>
KERF_INLINE void atomic_max(T* target, T value) {
  atomicMax(target, value);
}
template <class T>
KERF_INLINE void atomic_min(T* target, T value) {
  atomicMin(target, value);
}

// Words that other blocks write and read while the kernel runs.
KERF_INLINE long long load_published(const long long* word) {
  long long value;
  asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}
KERF_INLINE void publish(long long* word, long long value) {
  asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
}
KERF_INLINE void wait_a_moment() {}
/// After it, a published word also hands on all that the block has written before its last barrier.
KERF_INLINE void order_memory() { asm volatile("fence.acq_rel.gpu;" : : : "memory"); }
KERF_INLINE bool compare_and_swap(long long* word, long long expected, long long value) {
  return atomicCAS(reinterpret_cast<unsigned long long*>(word), expected, value) == expected;
}

// Words that the host reads and writes while the kernel runs. Whoever sees one sees all that came before it.
KERF_INLINE long long load_from_host(const long long* word) {
  long long value;
  asm volatile("ld.acquire.sys.b64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}
KERF_INLINE void publish_to_host(long long* word, long long value) {
  asm volatile("st.release.sys.b64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
}

// Hints that bring memory into the L2 cache: one word's sector, or a range aligned to 16 bytes.
KERF_INLINE void prefetch(const void* word) { asm volatile("prefetch.global.L2 [%0];" : : "l"(word)); }
KERF_INLINE void prefetch(const void* first, int bytes) {
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x == 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(first), "r"(bytes));
#endif
}

template <int Bytes>
struct Chunk;
template <>
struct Chunk<1> {
  using Bits = unsigned char;
};
template <>
struct Chunk<2> {
  using Bits = unsigned short;
};
template <>
struct Chunk<4> {
  using Bits = unsigned;
};
template <>
struct Chunk<8> {
  using Bits = uint2;
};
template <>
struct Chunk<16> {
  using Bits = uint4;
};

// One aligned access. The faster read-only kind may move above the wait for the previous kernel, so it is
// only for what no kernel of the run writes.
template <int Bytes, bool Written>
KERF_INLINE void load_chunk(void* registers, const void* memory) {
  const auto* chunk = static_cast<const typename Chunk<Bytes>::Bits*>(memory);
  __builtin_assume(__isGlobal(chunk));
  const auto bits = Written ? *chunk : __ldg(chunk);
  memcpy(registers, &bits, Bytes);
}
// The compiler would split a plain vector assignment into single words.
KERF_INLINE void store_bits(uint4* memory, uint4 bits) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(memory), "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w));
}
KERF_INLINE void store_bits(uint2* memory, uint2 bits) {
  asm volatile("st.global.v2.b32 [%0], {%1, %2};" : : "l"(memory), "r"(bits.x), "r"(bits.y));
}
template <class Bits>
KERF_INLINE void store_bits(Bits* memory, Bits bits) {
  __builtin_assume(__isGlobal(memory));
  *memory = bits;
}
template <int Bytes>
KERF_INLINE void store_chunk(void* memory, const void* registers) {
  typename Chunk<Bytes>::Bits bits;
  memcpy(&bits, registers, Bytes);
  store_bits(static_cast<typename Chunk<Bytes>::Bits*>(memory), bits);
}

// Accesses under a predicate. Behind a branch, the compiler would work out each one's address again.
#define KERF_ONLY_IF(wanted) "{ .reg .pred p; setp.ne.u32 p, " wanted ", 0; @p "
#define KERF_PREDICATED(Bits, type, kind)                                                                    \
  KERF_INLINE void load_bits_if(unsigned wanted, Bits& bits, const void* memory) {                           \
    asm(KERF_ONLY_IF("%2") "ld.global.nc." type " %0, [%1]; }" : "+" kind(bits) : "l"(memory), "r"(wanted)); \
  }                                                                                                          \
  KERF_INLINE void store_bits_if(unsigned wanted, void* memory, Bits bits) {                                 \
    asm volatile(KERF_ONLY_IF("%2") "st.global." type " [%1], %0; }"                                         \
                 :                                                                                           \
                 : kind(bits), "l"(memory), "r"(wanted));                                                    \
  }
KERF_PREDICATED(unsigned short, "b16", "h")
KERF_PREDICATED(unsigned, "b32", "r")
KERF_PREDICATED(unsigned long long, "b64", "l")
// PTX keeps a byte in a register of 16 bits.
KERF_INLINE void load_bits_if(unsigned wanted, unsigned char& bits, const void* memory) {
  unsigned short wide = bits;
  asm(KERF_ONLY_IF("%2") "ld.global.nc.u8 %0, [%1]; }" : "+h"(wide) : "l"(memory), "r"(wanted));
  bits = wide;
}
KERF_INLINE void store_bits_if(unsigned wanted, void* memory, unsigned char bits) {
  const unsigned short wide = bits;
  asm volatile(KERF_ONLY_IF("%2") "st.global.u8 [%1], %0; }" : : "h"(wide), "l"(memory), "r"(wanted));
}

/// `~order_key(value)`, which is what a search for the largest wants, in three instructions. Adding zero
/// makes +0 of -0, and 0x7fffffff of any NaN.
KERF_INLINE int descending_key(float value) {
  int bits;
  asm("add.rn.f32 %0, %1, 0f00000000;" : "=r"(bits) : "f"(value));
  // 0x87 is the truth table of ~(a ^ (b & c)).
  asm("lop3.b32 %0, %0, %1, 0x7fffffff, 0x87;" : "+r"(bits) : "r"(bits >> 31));
  return bits;
}

KERF_INLINE float widen_f16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
// As a shift, it would take three instructions for the upper half of a register.
KERF_INLINE float widen_bf16(unsigned short bits) {
  float value;
  asm("mov.b32 %0, {0, %1};" : "=f"(value) : "h"(bits));
  return value;
}
KERF_INLINE unsigned short narrow_to_f16(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#if __CUDA_ARCH__ >= 800
#define KERF_HAS_MINIMUM_OR_NAN
KERF_INLINE float minimum_or_nan(float a, float b) {
  float least;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(least) : "f"(a), "f"(b));
  return least;
}

#define KERF_HAS_BF16
KERF_INLINE unsigned short narrow_to_bf16(float value) {
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif

#if __CUDA_ARCH__ >= 890
#define KERF_HAS_FP8
KERF_INLINE unsigned short e4m3_to_f16(unsigned short bits) {
  unsigned pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(bits));
  return pair;
}
KERF_INLINE unsigned char narrow_to_e4m3(float value) {
  unsigned short pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0F), "f"(value));
  return pair;
}
KERF_INLINE unsigned char narrow_to_e5m2(float value) {
  unsigned short pair;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0F), "f"(value));
  return pair;
}
#endif

}  // namespace kerf
