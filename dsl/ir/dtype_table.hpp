// What kerf knows of each element type.
#pragma once
#include "kerf/dtype.hpp"

namespace kerf::dsl {

/// In the order in which promotion prefers them.
enum class NumberKind : std::uint8_t { truth, integer, real };

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  /// The type of a value in generated source.
  std::string_view source_name;
  std::size_t bytes;
  NumberKind kind;
  /// The type in which its values are computed.
  DType compute;
  /// The range of an integer or boolean.
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

inline constexpr DTypeInfo dtype_table[] = {
    {boolean, "boolean", "bool", 1, NumberKind::truth, boolean, 0, 1},
    {u8, "u8", "u8", 1, NumberKind::integer, u8, 0, UINT8_MAX},
    {i8, "i8", "i8", 1, NumberKind::integer, i8, INT8_MIN, INT8_MAX},
    {i16, "i16", "i16", 2, NumberKind::integer, i16, INT16_MIN, INT16_MAX},
    {i32, "i32", "i32", 4, NumberKind::integer, i32, INT32_MIN, INT32_MAX},
    {i64, "i64", "i64", 8, NumberKind::integer, i64, INT64_MIN, INT64_MAX},
    {f16, "f16", "f16", 2, NumberKind::real, f32},
    {bf16, "bf16", "bf16", 2, NumberKind::real, f32},
    {f32, "f32", "float", 4, NumberKind::real, f32},
    {f64, "f64", "double", 8, NumberKind::real, f64},
    {f8e4m3, "f8e4m3", "f8e4m3", 1, NumberKind::real, f32},
    {f8e5m2, "f8e5m2", "f8e5m2", 1, NumberKind::real, f32},
};

constexpr const DTypeInfo& info(DType type) { return dtype_table[static_cast<std::size_t>(type)]; }

constexpr bool is_integer(DType type) { return info(type).kind == NumberKind::integer; }
constexpr DType compute_type(DType type) { return info(type).compute; }
constexpr bool is_half(DType type) { return is_float(type) && info(type).bytes == 2; }
constexpr bool is_fp8(DType type) { return is_float(type) && info(type).bytes == 1; }
/// Whether it is a float that is computed as an f32.
constexpr bool is_narrow_float(DType type) { return compute_type(type) != type; }
/// The type that arithmetic on its values gives.
constexpr DType arithmetic_type(DType type) { return is_fp8(type) ? f32 : type; }

/// For integers and booleans: whether every value of `inner` is one of `outer`.
constexpr bool holds_all(DType outer, DType inner) {
  return info(outer).lowest <= info(inner).lowest && info(inner).highest <= info(outer).highest;
}

}  // namespace kerf::dsl
