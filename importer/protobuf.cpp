#include "importer/protobuf.hpp"

#include <onnx.pb.h>

#include "dsl/ops/build.hpp"
#include "importer/census.hpp"
#include "importer/limits.hpp"
#include "importer/protobuf_tensors.hpp"
#include "importer/validate.hpp"

namespace kerf::importer {
using dsl::fail;
namespace {

bool is_own_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::int64_t opset_of(const onnx::ModelProto& proto) {
  for (const onnx::OperatorSetIdProto& entry : proto.opset_import()) {
    if (is_own_domain(entry.domain())) return entry.version();
  }
  return 0;
}

/// All but the tensors, which are read once the operators are known to be kerf's.
Attribute read_attribute(const onnx::AttributeProto& proto) {
  switch (proto.type()) {
    case onnx::AttributeProto::INT: return proto.i();
    case onnx::AttributeProto::FLOAT: return proto.f();
    case onnx::AttributeProto::STRING: return proto.s();
    case onnx::AttributeProto::INTS: return Sizes(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS: return std::vector(proto.floats().begin(), proto.floats().end());
    default: return {};
  }
}

ModelNode read_node(const onnx::NodeProto& proto, std::size_t position) {
  ModelNode node;
  node.op = is_own_domain(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type();
  const std::string op = quote_name(node.op);
  node.label =
      fmt::format("node {}{} ({})", position, proto.name().empty() ? "" : " " + quote_name(proto.name()),
                  op == '"' + node.op + '"' ? node.op : op);
  node.inputs.assign(proto.input().begin(), proto.input().end());
  node.outputs.assign(proto.output().begin(), proto.output().end());
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    if (!node.attributes.emplace(attribute.name(), read_attribute(attribute)).second)
      fail("{} has the attribute {} twice", node.label, quote_name(attribute.name()));
  }
  return node;
}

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

/// Calls `visit` with each dense or sparse tensor, what messages call it, and the place of its data.
template <class Visit>
void for_each_tensor(const onnx::GraphProto& graph, Model& model, const Visit& visit) {
  const auto visit_initializer = [&](const auto& tensor, const std::string& name) {
    visit(tensor, "initializer " + quote_name(name), model.initializers[name]);
  };
  for (const auto& tensor : graph.initializer()) visit_initializer(tensor, tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) visit_initializer(tensor, tensor.values().name());
  for (int i = 0; i < graph.node_size(); ++i) {
    ModelNode& node = model.nodes[i];
    for (const onnx::AttributeProto& attribute : graph.node(i).attribute()) {
      const auto visit_attribute = [&](const auto& tensor) {
        visit(tensor, "the value of " + node.label, node.attributes[attribute.name()].emplace<TensorData>());
      };
      if (attribute.type() == onnx::AttributeProto::TENSOR) visit_attribute(attribute.t());
      if (attribute.type() == onnx::AttributeProto::SPARSE_TENSOR) visit_attribute(attribute.sparse_tensor());
    }
  }
}

void read_tensors(const onnx::GraphProto& graph, const std::filesystem::path& folder, Model& model) {
  TensorReader reader(folder);
  for_each_tensor(graph, model, [&](const auto& tensor, const std::string& subject, TensorData&) {
    reader.announce(tensor, subject);
  });
  if (std::ssize(model.initializers) != graph.initializer_size() + graph.sparse_initializer_size())
    fail("two initializers have the same name");
  for_each_tensor(graph, model, [&](const auto& tensor, const std::string& subject, TensorData& data) {
    data = reader.read(tensor, subject);
  });
  model.data_files = reader.files();
}

bool parse(google::protobuf::MessageLite& message, std::string_view bytes) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

[[noreturn]] void refuse(std::string_view bytes, std::string_view expected) {
  const bool is_pointer = bytes.starts_with("version https://git-lfs");
  throw FileError(fmt::format("it is not an ONNX {}{}", expected,
                              is_pointer      ? ", but a Git LFS pointer; run git lfs pull"
                              : bytes.empty() ? ": it is empty"
                                              : " in protobuf's binary form, or it is damaged or cut short"));
}

}  // namespace

Model parse_model(std::string_view bytes, const std::filesystem::path& folder) {
  onnx::ModelProto proto;
  if (!passes_model_census(bytes) || !parse(proto, bytes) || !proto.has_graph()) refuse(bytes, "model");
  const onnx::GraphProto& graph = proto.graph();
  Model model;
  model.opset = opset_of(proto);
  for (const onnx::NodeProto& node : graph.node()) model.nodes.push_back(read_node(node, model.nodes.size()));
  check_operators(model);
  for (const onnx::ValueInfoProto& input : graph.input()) model.inputs.push_back(read_input(input));
  for (const onnx::ValueInfoProto& output : graph.output()) model.outputs.push_back(output.name());
  read_tensors(graph, folder, model);
  check_wiring(model);
  return model;
}

TensorData parse_tensor(std::string_view bytes, const std::filesystem::path& folder) {
  onnx::TensorProto proto;
  if (!passes_tensor_census(bytes) || !parse(proto, bytes) || !proto.has_data_type()) refuse(bytes, "tensor");
  TensorReader reader(folder);
  reader.announce(proto, "the tensor");
  return reader.read(proto, "the tensor");
}

}  // namespace kerf::importer
