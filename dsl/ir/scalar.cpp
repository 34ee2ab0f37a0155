#include "dsl/ir/scalar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace kerf {

std::string_view to_string(DType type) { return dsl::info(type).name; }
std::size_t size_of(DType type) { return dsl::info(type).bytes; }

namespace dsl {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::uint32_t f32_exponent = 0x7f800000;

template <class T>
T read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write(void* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

std::int64_t wrap(std::int64_t value, DType type) {
  if (type == boolean) return value != 0 ? 1 : 0;
  if (type == u8) return value & 0xff;
  const auto unused = 64 - 8 * size_of(type);
  return value << unused >> unused;
}

std::int64_t saturate(double value, DType type) {
  if (type == boolean) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(lowest(type).integer())) return lowest(type).integer();
  if (value >= static_cast<double>(highest(type).integer())) return highest(type).integer();
  return static_cast<std::int64_t>(value);
}

/// Drops the low bits, rounding to nearest with ties to even.
std::uint32_t shift_rounding(std::uint32_t bits, int dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

std::uint32_t narrow_to_f16(std::uint32_t magnitude) {
  if (magnitude > f32_exponent) {
    const std::uint32_t payload = (magnitude >> 13) & 0x3ff;
    return 0x7c00 | (payload != 0 ? payload : 0x200);
  }
  const auto value = std::bit_cast<float>(magnitude);
  if (value >= 65520.0F) return 0x7c00;
  if (value < 0x1p-14F) return static_cast<std::uint32_t>(std::nearbyint(value * 0x1p24F));
  return shift_rounding(magnitude - (112U << 23), 13);
}

}  // namespace

Scalar lowest(DType type) {
  return is_float(type) ? Scalar::of_real(-infinity) : Scalar::of_integer(info(type).lowest);
}

Scalar highest(DType type) {
  return is_float(type) ? Scalar::of_real(infinity) : Scalar::of_integer(info(type).highest);
}

std::uint32_t widen_half(std::uint16_t bits, DType type) {
  if (type == bf16) return std::uint32_t{bits} << 16;
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t magnitude = bits & 0x7fffU;
  if (magnitude >= 0x7c00) return sign | f32_exponent | (magnitude << 13);
  if (magnitude < 0x400) return sign | std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return sign | ((magnitude << 13) + (112U << 23));
}

std::uint16_t narrow_to_half(std::uint32_t bits, DType type) {
  const std::uint32_t sign = (bits >> 16) & 0x8000;
  const std::uint32_t magnitude = bits & 0x7fffffff;
  if (type == f16) return sign | narrow_to_f16(magnitude);
  if (magnitude <= f32_exponent) return sign | shift_rounding(magnitude, 16);
  return (bits >> 16) | ((magnitude & 0x7f0000) != 0 ? 0 : 0x40);
}

std::uint32_t widen_fp8(std::uint8_t bits, DType type) {
  if (type == f8e5m2) return widen_half(bits << 8, f16);
  const std::uint32_t sign = (bits & 0x80U) << 24;
  if ((bits & 0x7f) == 0x7f) return sign | 0x7fffffff;
  // As the upper bits of an f16, whose exponent has a bias that is larger by 8.
  return sign | std::bit_cast<std::uint32_t>(std::bit_cast<float>(widen_half((bits & 0x7f) << 7, f16)) * 256);
}

std::uint8_t narrow_to_fp8(std::uint32_t bits, DType type) {
  const std::uint32_t sign = (bits >> 24) & 0x80;
  const std::uint32_t magnitude = bits & 0x7fffffff;
  const bool is_e5m2 = type == f8e5m2;
  if (magnitude > f32_exponent) {
    const std::uint32_t payload = (magnitude >> 21) & 3;
    return sign | (is_e5m2 && payload != 0 ? 0x7c | payload : 0x7f);
  }
  if (is_e5m2 && magnitude == f32_exponent) return sign | 0x7c;
  const int digits = is_e5m2 ? 2 : 3;
  const int bias = is_e5m2 ? 15 : 7;
  const float value = std::min(std::bit_cast<float>(magnitude), is_e5m2 ? 57344.0F : 448.0F);
  if (value < std::ldexp(1.0F, 1 - bias))
    return sign | static_cast<std::uint32_t>(std::nearbyint(std::ldexp(value, bias - 1 + digits)));
  return sign | shift_rounding(std::bit_cast<std::uint32_t>(value) - ((127U - bias) << 23), 23 - digits);
}

Scalar convert(Scalar x, DType from, DType to) {
  if (!is_float(to))
    return Scalar::of_integer(is_float(from) ? saturate(x.real(), to) : wrap(x.integer(), to));
  if (to == f64) return is_float(from) ? x : Scalar::of_real(static_cast<double>(x.integer()));
  const float single = is_float(from) ? static_cast<float>(x.real()) : static_cast<float>(x.integer());
  if (to == f32) return Scalar::of_real(single);
  if (is_fp8(to)) {
    const auto finite = std::bit_cast<std::uint32_t>(std::clamp(single, -0x1p20F, 0x1p20F));
    const std::uint8_t bits = std::isnan(single) ? 0x7f : narrow_to_fp8(finite, to);
    return Scalar::of_real(std::bit_cast<float>(widen_fp8(bits, to)));
  }
  const std::uint16_t half = narrow_to_half(std::bit_cast<std::uint32_t>(single), to);
  return Scalar::of_real(std::bit_cast<float>(widen_half(half, to)));
}

bool fits(Scalar x, DType from, DType to) {
  if (!is_integer(to)) return true;
  if (!is_float(from)) return info(to).lowest <= x.integer() && x.integer() <= info(to).highest;
  const double whole = std::trunc(x.real());
  return static_cast<double>(info(to).lowest) <= whole && whole < static_cast<double>(info(to).highest) + 1;
}

std::string misfit_text(Scalar x, DType from, DType to) {
  return fmt::format("{} does not fit {}, which holds {}..{}",
                     is_float(from) ? fmt::format("{}", x.real()) : std::to_string(x.integer()),
                     to_string(to), info(to).lowest, info(to).highest);
}

Scalar load(const void* address, DType type) {
  switch (type) {
    case boolean: return Scalar::of_integer(read<std::uint8_t>(address) != 0 ? 1 : 0);
    case u8: return Scalar::of_integer(read<std::uint8_t>(address));
    case i8: return Scalar::of_integer(read<std::int8_t>(address));
    case i16: return Scalar::of_integer(read<std::int16_t>(address));
    case i32: return Scalar::of_integer(read<std::int32_t>(address));
    case i64: return Scalar::of_integer(read<std::int64_t>(address));
    case f32: return Scalar::of_real(read<float>(address));
    case f64: return Scalar::of_real(read<double>(address));
    case f8e4m3:
    case f8e5m2: return Scalar::of_real(std::bit_cast<float>(widen_fp8(read<std::uint8_t>(address), type)));
    default: return Scalar::of_real(std::bit_cast<float>(widen_half(read<std::uint16_t>(address), type)));
  }
}

void store(void* address, DType type, Scalar x) {
  switch (type) {
    case boolean: return write(address, x.integer() != 0);
    case u8:
    case i8: return write(address, static_cast<std::uint8_t>(x.integer()));
    case i16: return write(address, static_cast<std::uint16_t>(x.integer()));
    case i32: return write(address, static_cast<std::uint32_t>(x.integer()));
    case i64: return write(address, x.integer());
    case f32: return write(address, static_cast<float>(x.real()));
    case f64: return write(address, x.real());
    case f8e4m3:
    case f8e5m2:
      return write(address, narrow_to_fp8(std::bit_cast<std::uint32_t>(static_cast<float>(x.real())), type));
    default:
      return write(address, narrow_to_half(std::bit_cast<std::uint32_t>(static_cast<float>(x.real())), type));
  }
}

void convert_elements(const void* source, DType from, void* target, DType to, std::size_t count) {
  if (count == 0) return;
  if (from == to) {
    std::memcpy(target, source, count * size_of(to));
    return;
  }
  const auto* in = static_cast<const std::byte*>(source);
  auto* out = static_cast<std::byte*>(target);
  for (std::size_t i = 0; i < count; ++i, in += size_of(from), out += size_of(to)) {
    store(out, to, convert(load(in, from), from, to));
  }
}

}  // namespace dsl
}  // namespace kerf
