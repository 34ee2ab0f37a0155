#include "importer/reading/census.hpp"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "dsl/ir/call.hpp"
#include "importer/limits.hpp"

namespace kerf::importer {
namespace {

using google::protobuf::io::CodedInputStream;

/// The messages of onnx.proto. A `leaf` holds strings and flat messages only.
enum class Message {
  model,
  training,
  function,
  graph,
  node,
  attribute,
  sparse,
  value,
  type,
  tensor_type,
  container,
  leaf
};
using enum Message;

struct Field {
  Message in;
  std::uint32_t number;
  Message holds;
};

// clang-format off
constexpr Field nested_fields[] = {
    {model, 7, graph}, {model, 20, training}, {model, 25, function},
    {training, 1, graph}, {training, 2, graph},
    {function, 7, node}, {function, 11, attribute}, {function, 12, value},
    {graph, 1, node}, {graph, 5, leaf}, {graph, 11, value}, {graph, 12, value}, {graph, 13, value},
    {graph, 14, leaf}, {graph, 15, sparse},
    {node, 5, attribute},
    {attribute, 5, leaf}, {attribute, 6, graph}, {attribute, 10, leaf}, {attribute, 11, graph},
    {attribute, 14, type}, {attribute, 15, type}, {attribute, 22, sparse}, {attribute, 23, sparse},
    {sparse, 1, leaf}, {sparse, 2, leaf},
    {value, 2, type},
    {type, 1, tensor_type}, {type, 8, tensor_type}, {type, 4, container}, {type, 5, container}, {type, 9, container},
    {tensor_type, 2, leaf},
    {container, 1, type}, {container, 2, type},
};
// clang-format on

/// The low three bits of a tag. ONNX has no groups.
enum class Wire : std::uint32_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

class Census {
 public:
  explicit Census(std::string_view bytes)
      : input_(reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size())) {
    input_.PushLimit(static_cast<int>(bytes.size()));
  }

  bool count(Message message) {
    if (message == node && ++nodes_ > max_nodes)
      dsl::fail("it has more than the limit of {} nodes", max_nodes);
    while (input_.BytesUntilLimit() > 0) {
      if (!count_field(message, input_.ReadTag())) return false;
    }
    return true;
  }

 private:
  bool count_field(Message message, std::uint32_t tag) {
    std::uint64_t ignored = 0;
    if (tag >> 3 == 0) return false;
    switch (static_cast<Wire>(tag & 7)) {
      case Wire::varint: return input_.ReadVarint64(&ignored);
      case Wire::fixed64: return input_.Skip(8);
      case Wire::fixed32: return input_.Skip(4);
      case Wire::delimited: return count_entry(message, tag >> 3);
      default: return false;
    }
  }

  bool count_entry(Message message, std::uint32_t number) {
    if (++entries_ > max_entries)
      dsl::fail("it has more than the limit of {} names and entries", max_entries);
    int length = 0;
    if (!input_.ReadVarintSizeAsInt(&length) || length > input_.BytesUntilLimit()) return false;
    const Field* field = std::ranges::find_if(
        nested_fields, [&](const Field& known) { return known.in == message && known.number == number; });
    if (field == std::end(nested_fields)) return input_.Skip(length);
    const auto [outer_limit, depth_left] = input_.IncrementRecursionDepthAndPushLimit(length);
    if (depth_left < 0 || !count(field->holds)) return false;
    input_.PopLimit(outer_limit);
    input_.DecrementRecursionDepth();
    return true;
  }

  CodedInputStream input_;
  std::int64_t nodes_ = 0;
  std::int64_t entries_ = 0;
};

bool passes(std::string_view bytes, Message root) {
  return std::ssize(bytes) <= max_file_bytes && Census(bytes).count(root);
}

}  // namespace

bool passes_model_census(std::string_view bytes) { return passes(bytes, model); }
bool passes_tensor_census(std::string_view bytes) { return passes(bytes, leaf); }

}  // namespace kerf::importer
