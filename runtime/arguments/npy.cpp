#include "runtime/arguments/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/build.hpp"
#include "runtime/arguments/strides.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t header_alignment = 64;

struct ElementType {
  std::string_view code;
  std::size_t bytes;
  DType dtype;
};
// The first row of a dtype is the one that is written. ml_dtypes saves its bfloat16 as two opaque bytes.
// NumPy has no codes like the last two, which stand for the 8-bit floats of a .safetensors file.
constexpr std::array<ElementType, 15> element_types{{{"b1", 1, boolean},
                                                     {"u1", 1, u8},
                                                     {"i1", 1, i8},
                                                     {"i2", 2, i16},
                                                     {"i4", 4, i32},
                                                     {"i8", 8, i64},
                                                     {"f2", 2, f16},
                                                     {"f4", 4, f32},
                                                     {"f8", 8, f64},
                                                     {"u2", 2, i32},
                                                     {"u4", 4, i64},
                                                     {"u8", 8, i64},
                                                     {"V2", 2, bf16},
                                                     {"e4m3", 1, f8e4m3},
                                                     {"e5m2", 1, f8e5m2}}};

struct Header {
  ElementType type;
  bool is_big_endian;
  bool is_column_major;
  Sizes shape;
};

/// Reads the Python dictionary that describes the array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> is_column_major;
    std::optional<Sizes> shape;
    expect("{");
    while (!take("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (take("[")) throw FileError("it holds records with fields; save one array of plain numbers");
        descr = string();
      } else if (key == "fortran_order") {
        is_column_major = take("True");
        if (!*is_column_major) expect("False");
      } else if (key == "shape") {
        shape = tuple();
      } else {
        throw FileError(fmt::format("its header has the unknown key {}", quote(key.substr(0, 40))));
      }
      if (!take(",") && !rest_.starts_with('}')) fail("a comma");
    }
    if (!descr || !is_column_major || !shape)
      throw FileError("its header lacks one of descr, fortran_order and shape");
    return {element_type(*descr), descr->starts_with('>'), *is_column_major, *shape};
  }

 private:
  [[noreturn]] void fail(std::string_view wanted) const {
    throw FileError(
        fmt::format("its header is damaged: expected {} at {}", wanted, quote(rest_.substr(0, 20))));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_space();
    const bool is_next = rest_.starts_with(token);
    if (is_next) rest_.remove_prefix(token.size());
    return is_next;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(quote(token));
  }

  std::string_view string() {
    const char mark = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(mark);
    if (mark == '\0' || end == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  Sizes tuple() {
    Sizes sizes;
    expect("(");
    while (!take(")")) {
      if (std::ssize(sizes) == dsl::max_rank)
        throw FileError(fmt::format("its rank is above the limit of {}", dsl::max_rank));
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) fail("a size");
      rest_.remove_prefix(end - rest_.data());
      sizes.push_back(size);
      take("L");  // Python 2 marked its long integers.
      if (!take(",") && !rest_.starts_with(')')) fail("a comma");
    }
    return sizes;
  }

  static ElementType element_type(std::string_view descr) {
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* type = std::ranges::find(element_types, code, &ElementType::code);
    if (type == element_types.end()) {
      throw FileError(fmt::format("it holds the type {}; save booleans, integers or floats of up to 64 bits",
                                  quote(descr.substr(0, 40))));
    }
    return *type;
  }

  std::string_view rest_;
};

/// Removes the first `count` bytes and returns them.
std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  if (bytes.size() < count) throw FileError("it ends within its header; the file is cut short");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

Header take_header(std::string_view& bytes) {
  if (!is_npy(bytes)) throw FileError("it does not begin as a .npy file does");
  const int version = static_cast<unsigned char>(take_bytes(bytes, magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3)
    throw FileError(fmt::format("it is of .npy version {}, and kerf reads versions 1 to 3", version));
  const std::string_view length_field = take_bytes(bytes, version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_field.data(), length_field.size());
  return HeaderParser(take_bytes(bytes, length)).parse();
}

void check_length(const Header& header, std::size_t given) {
  std::size_t needed = 0;
  try {
    needed = element_count(header.shape) * header.type.bytes;
  } catch (const ArgumentError&) {
    throw FileError(fmt::format("its shape {} is larger than any memory", shape_text(header.shape)));
  }
  if (given == needed) return;
  throw FileError(fmt::format(
      "its shape {} needs {} of data, but it has {}; {}", shape_text(header.shape), counted(needed, "byte"),
      given, given < needed ? "the file is cut short" : "it is damaged, or holds several arrays"));
}

/// Where the file keeps the element that is number `index` in row-major order.
std::size_t column_major_position(std::size_t index, const Sizes& shape) {
  std::size_t position = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position = position * shape[axis] + index % shape[axis];
  return position;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

Tensor parse_npy(std::string_view bytes) {
  const Header header = take_header(bytes);
  check_length(header, bytes.size());
  const auto [code, width, dtype] = header.type;
  const Tensor tensor = Tensor::empty(dtype, header.shape, Device::cpu());
  char* target = static_cast<char*>(tensor.data());
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i, target += size_of(dtype)) {
    const std::size_t position = header.is_column_major ? column_major_position(i, header.shape) : i;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[position * width], width);
    if (header.is_big_endian) bits = __builtin_bswap64(bits) >> (64 - 8 * width);
    if (dtype == boolean) bits = bits != 0;
    if (bits > INT64_MAX && code == "u8")
      throw FileError(fmt::format("its entry {} is {}, which i64 cannot hold", i, bits));
    std::memcpy(target, &bits, size_of(dtype));
  }
  return tensor;
}

std::string to_npy(const Tensor& tensor) {
  const DType dtype = tensor.dtype() == bf16 ? f32 : dsl::arithmetic_type(tensor.dtype());
  std::vector<std::string> sizes;
  for (const std::int64_t size : tensor.shape()) sizes.push_back(std::to_string(size));
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(dtype) == 1 ? '|' : '<',
                                   std::ranges::find(element_types, dtype, &ElementType::dtype)->code,
                                   join(sizes, ", "), sizes.size() == 1 ? "," : "");
  const std::size_t before_header = magic.size() + 4;
  header.append(header_alignment - 1 - (before_header + header.size()) % header_alignment, ' ') += '\n';

  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  bytes += header;
  const std::size_t start = bytes.size();
  bytes.resize(start + tensor.size() * size_of(dtype));
  tensor.to_host(bytes.data() + start, dtype);
  return bytes;
}

}  // namespace kerf::runtime
