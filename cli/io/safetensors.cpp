// A .safetensors file is the length of a JSON header, that header, and the tensors' bytes.
#include <fmt/core.h>

#include <cstring>

#include "cli/io/archive.hpp"
#include "kerf/error.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

constexpr std::size_t length_bytes = 8;

std::uint64_t header_length(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  return length;
}

std::string_view numpy_type(const std::string& dtype) {
  static const std::map<std::string_view, std::string_view> types{
      {"BOOL", "b1"}, {"U8", "u1"},  {"I8", "i1"},  {"U16", "u2"},       {"I16", "i2"},
      {"U32", "u4"},  {"I32", "i4"}, {"U64", "u8"}, {"I64", "i8"},       {"F16", "f2"},
      {"BF16", "V2"}, {"F32", "f4"}, {"F64", "f8"}, {"F8_E4M3", "e4m3"}, {"F8_E5M2", "e5m2"}};
  if (!types.contains(dtype)) throw FileError("it holds the type " + quote(dtype) + ", which kerf lacks");
  return types.at(dtype);
}

std::string as_npy(const Json& entry, std::string_view data) {
  const Json::Array& range = entry["data_offsets"].array();
  if (range.size() != 2) throw FileError("its data_offsets are not a start and an end");
  const std::int64_t start = range[0].integer(0);
  const std::int64_t end = range[1].integer(start);
  if (end > std::ssize(data)) throw FileError("the file is cut short");
  std::string shape;
  for (const Json& size : entry["shape"].array()) shape += fmt::format("{},", size.integer(0));
  const std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
                                         numpy_type(entry["dtype"].string()), shape);
  const auto length = static_cast<std::uint32_t>(header.size());
  return std::string("\x93NUMPY\2\0", 8)
      .append(reinterpret_cast<const char*>(&length), sizeof length)
      .append(header)
      .append(data.substr(start, end - start));
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > length_bytes && header_length(bytes) <= bytes.size() - length_bytes &&
         bytes.substr(length_bytes, header_length(bytes)).starts_with("{\"");
}

Archive open_safetensors(std::string_view bytes) {
  const Json header = Json::parse(bytes.substr(length_bytes, header_length(bytes)));
  const std::string_view data = bytes.substr(length_bytes + header_length(bytes));
  Archive archive;
  for (const auto& [name, entry] : header.object()) {
    if (name != "__metadata__") archive.emplace(name, [entry = entry, data] { return as_npy(entry, data); });
  }
  return archive;
}

}  // namespace kerf::cli
