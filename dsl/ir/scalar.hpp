// One element of any dtype on the host, and its conversions.
#pragma once
#include <bit>
#include <string>

#include "dsl/ir/dtype_table.hpp"

namespace kerf::dsl {

/// A double for the float dtypes and an int64 for the others. The holder knows which.
class Scalar {
 public:
  Scalar() = default;
  static Scalar of_integer(std::int64_t value) { return Scalar(value); }
  static Scalar of_real(double value) { return Scalar(std::bit_cast<std::int64_t>(value)); }
  static Scalar of(const detail::AnyNumber& x) {
    return is_float(x.dtype) ? of_real(x.real) : of_integer(x.integer);
  }

  std::int64_t integer() const { return bits_; }
  double real() const { return std::bit_cast<double>(bits_); }
  /// Compares bits.
  bool operator==(const Scalar&) const = default;

 private:
  explicit Scalar(std::int64_t bits) : bits_(bits) {}
  std::int64_t bits_ = 0;
};

/// Infinite for floats.
Scalar lowest(DType);
Scalar highest(DType);

/// Floats round, integers wrap, and a float made an integer saturates, with 0 for NaN.
Scalar convert(Scalar, DType from, DType to);

/// Whether converting neither wraps nor saturates. Floats and booleans take any number.
bool fits(Scalar, DType from, DType to);
/// "300 does not fit u8, which holds 0..255".
std::string misfit_text(Scalar, DType from, DType to);

Scalar load(const void* address, DType);
/// Rounds or wraps to the dtype.
void store(void* address, DType, Scalar);

/// Between a 16-bit float and f32. Widening and narrowing again keeps every bit, a NaN's too.
std::uint32_t widen_half(std::uint16_t bits, DType);
std::uint16_t narrow_to_half(std::uint32_t bits, DType);

/// The same for an 8-bit float. Finite numbers saturate, and so does infinity in f8e4m3, which has none.
std::uint32_t widen_fp8(std::uint8_t bits, DType);
std::uint8_t narrow_to_fp8(std::uint32_t bits, DType);

/// Copies `count` dense elements, converting each.
void convert_elements(const void* source, DType from, void* target, DType to, std::size_t count);

}  // namespace kerf::dsl
