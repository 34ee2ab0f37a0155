#include "importer/model.hpp"

#include <algorithm>
#include <array>

#include "dsl/ops/build.hpp"
#include "importer/limits.hpp"
#include "support/text.hpp"

namespace kerf::importer {
namespace {

using ElementType = std::variant<DType, std::string_view>;

/// By code: kerf's dtype, or else ONNX's name.
// clang-format off
constexpr std::array<ElementType, 29> element_types{
    "undefined", f32, u8, i8, "uint16", i16, i32, i64, "string", boolean, f16, f64, "uint32", "uint64",
    "complex64", "complex128", bf16, f8e4m3, "float8e4m3fnuz", f8e5m2, "float8e5m2fnuz",
    "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2", "float6e2m3", "float6e3m2"};
// clang-format on

}  // namespace

DType dtype_from_code(std::int64_t code, std::string_view subject) {
  const bool is_listed = code >= 0 && code < std::ssize(element_types);
  if (is_listed && std::holds_alternative<DType>(element_types.at(code)))
    return std::get<DType>(element_types.at(code));
  dsl::fail(
      "{} has the element type {}; kerf has bool, uint8, int8, int16, int32, int64, float16, bfloat16, "
      "float, double, float8e4m3fn and float8e5m2",
      subject, is_listed ? std::get<std::string_view>(element_types.at(code)) : std::to_string(code));
}

std::int64_t count_elements(const Sizes& shape, std::string_view subject) {
  if (std::ssize(shape) > dsl::max_rank)
    dsl::fail("{} has rank {}, and the limit is {}", subject, shape.size(), dsl::max_rank);
  // The other sizes of an empty tensor count too, since its strides are their products.
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) dsl::fail("{} has the negative size {}", subject, size);
    if (size > max_elements / count) {
      dsl::fail("{} has the shape {}, and the limit is 2^40 elements", subject,
                to_string(Shape(shape.begin(), shape.end())));
    }
    count *= std::max<std::int64_t>(size, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

std::string quote_name(std::string_view name) {
  std::size_t length = 120;
  if (name.size() <= length) return quote(name);
  while (length > 0 && (name[length] & 0xc0) == 0x80) --length;  // Not within a UTF-8 letter.
  return quote(name.substr(0, length)) + "...";
}

}  // namespace kerf::importer
