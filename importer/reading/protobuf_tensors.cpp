#include "importer/reading/protobuf_tensors.hpp"

#include <onnx.pb.h>

#include <bit>
#include <charconv>
#include <cstring>

#include "dsl/ir/call.hpp"
#include "dsl/ir/scalar.hpp"
#include "importer/limits.hpp"

namespace kerf::importer {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores its numbers little-endian");

[[noreturn]] void damaged(const std::string& subject, std::string_view why) {
  throw FileError(fmt::format("{} {}", subject, why));
}

/// With no bytes yet.
TensorData without_data(std::int32_t type, const google::protobuf::RepeatedField<std::int64_t>& dims,
                        const std::string& subject) {
  return {dtype_from_code(type, subject), {dims.begin(), dims.end()}};
}

std::int64_t count_bytes(const TensorData& tensor, const std::string& subject) {
  return count_elements(tensor.shape, subject) * size_of(tensor.dtype);
}

bool is_external(const onnx::TensorProto& proto) {
  return proto.data_location() == onnx::TensorProto::EXTERNAL;
}

std::int64_t parse_count(const onnx::StringStringEntryProto& entry, const std::string& subject) {
  const std::string& text = entry.value();
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0)
    damaged(subject, fmt::format("has the {} {}, which is no count of bytes", entry.key(), quote_name(text)));
  return count;
}

ExternalData external_data_of(const onnx::TensorProto& proto, const std::string& subject) {
  ExternalData data;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") data.location = entry.value();
    if (entry.key() == "offset") data.offset = parse_count(entry, subject);
    if (entry.key() == "length") data.length = parse_count(entry, subject);
  }
  return data;
}

/// The low bytes of each number. Narrow integers and the bits of 16-bit floats are all stored as int32.
template <class T>
std::string packed(const google::protobuf::RepeatedField<T>& numbers, DType type) {
  const std::size_t width = size_of(type);
  std::string bytes(numbers.size() * width, '\0');
  for (int i = 0; i < numbers.size(); ++i) std::memcpy(&bytes[i * width], &numbers[i], width);
  return bytes;
}

std::string inline_bytes(const onnx::TensorProto& proto, DType type, const std::string& subject) {
  if (!proto.raw_data().empty()) return proto.raw_data();
  for (const std::int32_t number : proto.int32_data()) {
    if (dsl::is_integer(type) &&
        (number < dsl::lowest(type).integer() || number > dsl::highest(type).integer()))
      damaged(subject, fmt::format("holds {}, which is no {}", number, to_string(type)));
  }
  switch (type) {
    case f32: return packed(proto.float_data(), type);
    case f64: return packed(proto.double_data(), type);
    case i64: return packed(proto.int64_data(), type);
    default: return packed(proto.int32_data(), type);
  }
}

}  // namespace

void TensorReader::announce(const onnx::TensorProto& proto, const std::string& subject) {
  const std::int64_t bytes = count_bytes(without_data(proto.data_type(), proto.dims(), subject), subject);
  if (!is_external(proto)) return;
  files_.insert(folder_.path / external_data_of(proto, subject).location);
  external_bytes_ += bytes;
  if (external_bytes_ > max_external_bytes)
    dsl::fail("{} brings the external data to {} bytes, and the limit is 8 GiB", subject, external_bytes_);
}

void TensorReader::announce(const onnx::SparseTensorProto& proto, const std::string& subject) {
  announce(proto.values(), subject);
  announce(proto.indices(), subject);
  sparse_bytes_ += count_bytes(without_data(proto.values().data_type(), proto.dims(), subject), subject);
  if (sparse_bytes_ > max_sparse_bytes) {
    dsl::fail("{} brings the sparse tensors to {} dense bytes, and the limit is 64 MiB; store it dense",
              subject, sparse_bytes_);
  }
}

TensorData TensorReader::read(const onnx::TensorProto& proto, const std::string& subject) const {
  TensorData tensor = without_data(proto.data_type(), proto.dims(), subject);
  const std::int64_t size = count_bytes(tensor, subject);
  if (is_external(proto)) {
    const ExternalData data = external_data_of(proto, subject);
    try {
      tensor.bytes = read_external_data(folder_, data, size);
    } catch (const FileError& error) {
      throw FileError(subject + ": " + error.what());
    }
  } else {
    tensor.bytes = inline_bytes(proto, tensor.dtype, subject);
  }
  if (std::ssize(tensor.bytes) != size)
    damaged(subject, fmt::format("has {} bytes of data, but its shape needs {}", tensor.bytes.size(), size));
  if (tensor.dtype == boolean) {
    for (char& byte : tensor.bytes) byte = byte != 0 ? 1 : 0;
  }
  return tensor;
}

TensorData TensorReader::read(const onnx::SparseTensorProto& proto, const std::string& subject) const {
  const TensorData values = read(proto.values(), subject);
  const TensorData indices = read(proto.indices(), subject);
  TensorData dense = without_data(proto.values().data_type(), proto.dims(), subject);
  const std::size_t width = size_of(dense.dtype);
  const auto count = static_cast<std::int64_t>(values.bytes.size() / width);
  // Each value has either one row-major position or an index on each axis.
  const bool is_flat = indices.shape == Sizes{count};
  if (indices.dtype != i64 || (!is_flat && indices.shape != Sizes{count, std::ssize(dense.shape)}))
    damaged(subject, "has indices that do not match its values");
  const Sizes extents = is_flat ? Sizes{count_elements(dense.shape, subject)} : dense.shape;

  dense.bytes.resize(count_bytes(dense, subject));
  const char* next_index = indices.bytes.data();
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t position = 0;
    for (const std::int64_t extent : extents) {
      const std::int64_t index = dsl::load(next_index, i64).integer();
      if (index < 0 || index >= extent) damaged(subject, "has an index outside its shape");
      position = position * extent + index;
      next_index += size_of(i64);
    }
    std::memcpy(&dense.bytes[position * width], &values.bytes[i * width], width);
  }
  return dense;
}

}  // namespace kerf::importer
