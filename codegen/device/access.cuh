// Loads, stores and searches of global memory.
#pragma once
#include "kerf/quick.cuh"

namespace kerf {

/// `Count` neighbours, in accesses of `Width` elements at addresses aligned to that.
template <int Count = 1, int Width = 1, bool Written = false, class T>
KERF_INLINE void load(T* registers, const T* memory) {
  KERF_FOR (i, Count / Width)
    load_chunk<Width * sizeof(T), Written>(registers + i * Width, memory + i * Width);
}
/// The same for what an earlier kernel of the run wrote.
template <int Count = 1, int Width = 1, class T>
KERF_INLINE void load_written(T* registers, const T* memory) {
  load<Count, Width, true>(registers, memory);
}

template <int Count = 1, int Width = 1, class T>
KERF_INLINE void store(T* memory, const T* registers) {
  KERF_FOR (i, Count / Width) store_chunk<Width * sizeof(T)>(memory + i * Width, registers + i * Width);
}

/// One access of up to 8 bytes, if it is wanted. The load is for what no kernel of the run writes.
template <class Bits, class T>
KERF_INLINE void load_if(bool wanted, T* registers, const T* memory) {
  Bits bits;
  memcpy(&bits, registers, sizeof bits);
  load_bits_if(wanted, bits, memory);
  memcpy(registers, &bits, sizeof bits);
}
template <class Bits, class T>
KERF_INLINE void store_if(bool wanted, T* memory, const T* registers) {
  Bits bits;
  memcpy(&bits, registers, sizeof bits);
  store_bits_if(wanted, memory, bits);
}

/// `Count` elements that lie `Spacing` apart, from `Phase` on, out of whole vectors.
template <int Count, int Width, int Spacing, int Phase, bool Written, class T>
KERF_INLINE void load_spaced(T* registers, const T* memory) {
  T all[Count * Spacing];
  load<Count * Spacing, Width, Written>(all, memory - Phase);
  KERF_FOR (i, Count) registers[i] = all[i * Spacing + Phase];
}

/// `Count` neighbours, into registers that lie `Spacing` apart.
template <int Count, int Width, int Spacing, bool Written, class T>
KERF_INLINE void load_strand(T* registers, const T* memory) {
  T all[Count];
  load<Count, Width, Written>(all, memory);
  KERF_FOR (i, Count) registers[i * Spacing] = all[i];
}

template <int Width, class T>
KERF_INLINE bool is_aligned(const T* memory) {
  return u32(reinterpret_cast<u64>(memory)) % (Width * sizeof(T)) == 0;
}

/// Moves what was loaded ahead into the registers of this step, and clears the others for the next.
template <class T, int Runs, int Count>
KERF_INLINE void take_over(T (&now)[Runs][Count], T (&ahead)[Runs][Count]) {
  KERF_FOR (i, Runs * Count) {
    now[i / Count][i % Count] = ahead[i / Count][i % Count];
    ahead[i / Count][i % Count] = T{};
  }
}

/// Copies narrow elements into words, which the compiler cannot take apart again.
template <int Count, class T>
KERF_INLINE void pack(u32 (&words)[Count], const T* elements) {
  memcpy(words, elements, sizeof words);
  KERF_FOR (i, Count) make_opaque(words[i]);
}

/// Keeps the compiler from starting on later uses of the elements. So narrow ones go on sharing registers.
template <class T, int Runs, int Count>
KERF_INLINE void make_opaque(T (&elements)[Runs][Count]) {
  KERF_FOR (r, Runs) {
    u32 words[Count * sizeof(T) / 4];
    pack(words, elements[r]);
    memcpy(elements[r], words, sizeof words);
  }
}

/// An integer that orders as a number of any type does.
template <class Integer>
KERF_INLINE auto search_key(Integer x) -> decltype(i64(x % 2)) {
  return x;
}
KERF_INLINE i64 search_key(float x) { return order_key(x); }
KERF_INLINE i64 search_key(double x) { return order_key(x); }
template <class Narrow>
KERF_INLINE auto search_key(Narrow x) -> decltype(i64(widen(x))) {
  return order_key(widen(x));
}

/// A strided array, read as those integers.
template <class T>
struct Column {
  const T* data;
  i64 stride;
  i64 size;
  bool is_written;

  KERF_INLINE i64 operator[](i64 i) const {
    T value;
    is_written ? load_written(&value, data + i * stride) : load(&value, data + i * stride);
    return search_key(value);
  }
};

/// The first place in [low, high) whose value is not below `query`, else `high`. The values there ascend, but
/// it ends, and stays within them, on any values and bounds.
template <bool OrEqual = false, class T, class Query>
KERF_INLINE i64 first_not_below(Column<T> values, Query query, i64 low, i64 high) {
  const i64 key = search_key(query);
  low = maximum<i64>(low, 0);
  for (high = minimum(high, values.size); low < high;) {
    const i64 middle = low + (high - low) / 2;
    if (OrEqual ? values[middle] <= key : values[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace kerf
