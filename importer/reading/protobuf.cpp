#include "importer/reading/protobuf.hpp"

#include <onnx.pb.h>

#include "dsl/ops/build.hpp"
#include "importer/limits.hpp"
#include "importer/reading/census.hpp"
#include "importer/reading/protobuf_graph.hpp"
#include "importer/reading/protobuf_tensors.hpp"
#include "importer/validate.hpp"

namespace kerf::importer {
using dsl::fail;
namespace {

DeclaredShape read_shape(const onnx::TensorShapeProto& proto, const std::string& subject) {
  DeclaredShape shape;
  for (const onnx::TensorShapeProto::Dimension& dim : proto.dim()) {
    if (std::ssize(dim.dim_param()) > max_size_name_bytes)
      fail("{} has a size whose name is longer than the limit of {} bytes", subject, max_size_name_bytes);
    // Some exporters write -1 or "?" for an open size. Two such sizes need not be equal.
    shape.sizes.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : -1);
    shape.names.push_back(dim.dim_param() == "?" ? "" : dim.dim_param());
  }
  Sizes least = shape.sizes;
  std::ranges::replace(least, -1, 0);
  count_elements(least, subject);
  return shape;
}

ModelInput read_input(const onnx::ValueInfoProto& proto) {
  const std::string subject = "input " + quote_name(proto.name());
  if (!proto.type().has_tensor_type()) fail("{} is no dense tensor, and kerf takes nothing else", subject);
  const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
  return {proto.name(), dtype_from_code(type.elem_type(), subject),
          type.has_shape() ? std::optional(read_shape(type.shape(), subject)) : std::nullopt};
}

bool parse(google::protobuf::MessageLite& message, std::string_view bytes) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

[[noreturn]] void refuse_bytes(std::string_view bytes, std::string_view expected) {
  const bool is_pointer = bytes.starts_with("version https://git-lfs");
  throw FileError(fmt::format("it is not an ONNX {}{}", expected,
                              is_pointer      ? ", but a Git LFS pointer; run git lfs pull"
                              : bytes.empty() ? ": it is empty"
                                              : " in protobuf's binary form, or it is damaged or cut short"));
}

}  // namespace

Model parse_model(std::string_view bytes, const DataFolder& folder) {
  onnx::ModelProto proto;
  if (!passes_model_census(bytes) || !parse(proto, bytes) || !proto.has_graph()) refuse_bytes(bytes, "model");
  Model model = read_graph(proto, folder);
  for (const onnx::ValueInfoProto& input : proto.graph().input()) model.inputs.push_back(read_input(input));
  connect(model);
  return model;
}

TensorData parse_tensor(std::string_view bytes, const DataFolder& folder) {
  onnx::TensorProto proto;
  if (!passes_tensor_census(bytes) || !parse(proto, bytes) || !proto.has_data_type())
    refuse_bytes(bytes, "tensor");
  TensorReader reader(folder);
  reader.announce(proto, "the tensor");
  return reader.read(proto, "the tensor");
}

}  // namespace kerf::importer
