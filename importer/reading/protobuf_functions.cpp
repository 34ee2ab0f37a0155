#include "importer/reading/protobuf_functions.hpp"

#include <google/protobuf/wire_format_lite.h>

#include "dsl/ir/call.hpp"
#include "importer/model.hpp"

namespace kerf::importer {
namespace {

// Fields of onnx.proto that are newer than the schema in Debian 12, and so are read by number.
constexpr int function_defaults_field = 11;
constexpr int function_overload_field = 13;
constexpr int node_overload_field = 8;

std::string overload_of(const google::protobuf::MessageLite& message, int number) {
  const std::vector<std::string> values = field_of(message, number);
  return values.empty() ? "" : values.back();
}

}  // namespace

std::vector<std::string> field_of(const google::protobuf::MessageLite& message, int number) {
  using Wire = google::protobuf::internal::WireFormatLite;
  const std::string bytes = message.SerializeAsString();
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  std::vector<std::string> values;
  while (const std::uint32_t tag = input.ReadTag()) {
    if (tag == Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      Wire::ReadBytes(&input, &values.emplace_back());
    } else {
      Wire::SkipField(&input, tag);
    }
  }
  return values;
}

LocalFunctions::LocalFunctions(const onnx::ModelProto& model) {
  for (const onnx::FunctionProto& proto : model.functions()) {
    LocalFunction function{&proto, {}};
    for (const std::string& bytes : field_of(proto, function_defaults_field)) {
      if (!function.defaults.emplace_back().ParseFromString(bytes))
        throw FileError("the function " + quote_name(proto.name()) + " has a damaged attribute");
    }
    auto& overloads = functions_[{proto.domain(), proto.name()}];
    if (!overloads.emplace(overload_of(proto, function_overload_field), std::move(function)).second)
      dsl::fail("it defines the function {} twice", quote_name(proto.name()));
  }
}

const LocalFunction* LocalFunctions::find(const onnx::NodeProto& node) const {
  const auto overloads = functions_.find({node.domain(), node.op_type()});
  if (overloads == functions_.end()) return nullptr;
  const auto function = overloads->second.find(overload_of(node, node_overload_field));
  return function == overloads->second.end() ? nullptr : &function->second;
}

}  // namespace kerf::importer
