// Element types.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "kerf/error.hpp"

namespace KERF_API kerf {

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// f8e4m3 and f8e5m2 have the bits of PyTorch's float8_e4m3fn and float8_e5m2. They are for storage:
/// arithmetic on them gives f32.
enum class DType { boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64, f8e4m3, f8e5m2 };
using enum DType;

std::string_view to_string(DType);
std::size_t size_of(DType);
constexpr bool is_float(DType type) { return type >= f16; }

/// The dtype that holds a C++ number. Unsigned types past 8 bits take the next signed type.
template <Number T>
constexpr DType dtype_of() {
  if (std::is_same_v<T, bool>) return boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? f32 : f64;
  if (std::is_unsigned_v<T>) return sizeof(T) == 1 ? u8 : sizeof(T) == 2 ? i32 : i64;
  return sizeof(T) == 1 ? i8 : sizeof(T) == 2 ? i16 : sizeof(T) == 4 ? i32 : i64;
}

namespace detail {

/// Whether this is an unsigned number of 2^63 or more, such as SIZE_MAX, which no integer of kerf holds.
template <Number T>
constexpr bool passes_i64(T number) {
  return std::is_unsigned_v<T> && sizeof(T) == 8 && static_cast<std::int64_t>(number) < 0;
}

/// The C++ type whose bytes are those of `dtype_of<T>()`.
template <Number T, DType D = dtype_of<T>()>
using Stored = std::conditional_t<
    D == boolean || D == u8, std::uint8_t,
    std::conditional_t<D == i32, std::int32_t,
                       std::conditional_t<D == i64, std::int64_t, std::conditional_t<D == f64, double, T>>>>;

/// Any C++ number. One that `passes_i64` is kept as an f64.
struct AnyNumber {
  template <Number T>
  explicit AnyNumber(T number)
      : dtype(passes_i64(number) ? f64 : dtype_of<T>()), is_too_large(passes_i64(number)) {
    if (is_float(dtype)) {
      real = static_cast<double>(number);
    } else {
      integer = static_cast<std::int64_t>(+number);
    }
  }
  DType dtype;
  bool is_too_large;
  double real = 0;
  std::int64_t integer = 0;
};

}  // namespace detail
}  // namespace KERF_API kerf
