#include "model_builder.hpp"

#include <onnx.pb.h>

#include <array>

namespace kerf::test {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

void write(TensorProto& proto, const StoredTensor& tensor) {
  proto.set_data_type(tensor.type);
  proto.mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
  if (!tensor.raw.empty()) proto.set_raw_data(tensor.raw);
  for (const double number : tensor.numbers) {
    switch (tensor.type) {
      case TensorProto::FLOAT: proto.add_float_data(static_cast<float>(number)); break;
      case TensorProto::DOUBLE: proto.add_double_data(number); break;
      case TensorProto::INT64: proto.add_int64_data(static_cast<std::int64_t>(number)); break;
      default: proto.add_int32_data(static_cast<std::int32_t>(number));
    }
  }
  for (const auto& [key, value] : tensor.external) {
    proto.set_data_location(TensorProto::EXTERNAL);
    onnx::StringStringEntryProto& entry = *proto.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
}

void write(onnx::SparseTensorProto& proto, const SparseTensor& tensor) {
  write(*proto.mutable_values(), tensor.values);
  write(*proto.mutable_indices(), tensor.indices);
  proto.mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
}

/// Sets an attribute's value, and gives its type.
struct AttributeWriter {
  AttributeProto::AttributeType operator()(std::int64_t value) const {
    proto.set_i(value);
    return AttributeProto::INT;
  }
  AttributeProto::AttributeType operator()(double value) const {
    proto.set_f(static_cast<float>(value));
    return AttributeProto::FLOAT;
  }
  AttributeProto::AttributeType operator()(const std::string& value) const {
    proto.set_s(value);
    return AttributeProto::STRING;
  }
  AttributeProto::AttributeType operator()(const Integers& values) const {
    proto.mutable_ints()->Add(values.begin(), values.end());
    return AttributeProto::INTS;
  }
  AttributeProto::AttributeType operator()(const Reals& values) const {
    proto.mutable_floats()->Add(values.begin(), values.end());
    return AttributeProto::FLOATS;
  }
  AttributeProto::AttributeType operator()(const StoredTensor& value) const {
    write(*proto.mutable_t(), value);
    return AttributeProto::TENSOR;
  }
  AttributeProto::AttributeType operator()(const SparseTensor& value) const {
    write(*proto.mutable_sparse_tensor(), value);
    return AttributeProto::SPARSE_TENSOR;
  }
  AttributeProto::AttributeType operator()(const Branch& value) const {
    proto.mutable_g()->ParseFromString(value.graph_bytes);
    return AttributeProto::GRAPH;
  }
  AttributeProto::AttributeType operator()(const Reference& value) const {
    proto.set_ref_attr_name(value.name);
    return AttributeProto::UNDEFINED;
  }
  AttributeProto& proto;
};

AttributeProto attribute_of(const Attributes::value_type& entry) {
  AttributeProto attribute;
  attribute.set_name(entry.first);
  attribute.set_type(std::visit(AttributeWriter{attribute}, entry.second));
  return attribute;
}

/// Adds a short string or message by its field's number, which the schema may be too old to know.
void add_field(google::protobuf::MessageLite& message, char number, const std::string& bytes) {
  if (bytes.empty()) return;
  message.MergeFromString(std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} +
                          bytes);
}

/// The domain, name and overload.
std::array<std::string, 3> parts_of(const std::string& op) {
  const std::size_t first = op.find(':');
  if (first == std::string::npos) return {"", op, ""};
  const std::size_t second = std::min(op.find(':', first + 1), op.size());
  return {op.substr(0, first), op.substr(first + 1, second - first - 1),
          op.substr(std::min(second + 1, op.size()))};
}

onnx::TypeProto::Tensor& add_input(onnx::ModelProto& model, const std::string& name, int type_code) {
  onnx::ValueInfoProto& input = *model.mutable_graph()->add_input();
  input.set_name(name);
  onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(type_code);
  return type;
}

}  // namespace

int code_of(DType type) {
  constexpr std::array codes{TensorProto::BOOL,    TensorProto::UINT8,    TensorProto::INT8,
                             TensorProto::INT16,   TensorProto::INT32,    TensorProto::INT64,
                             TensorProto::FLOAT16, TensorProto::BFLOAT16, TensorProto::FLOAT,
                             TensorProto::DOUBLE};
  return codes.at(static_cast<std::size_t>(type));
}

StoredTensor::StoredTensor(const HostTensor& tensor)
    : type(code_of(tensor.dtype)),
      shape(tensor.shape),
      raw(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()) {}

std::string StoredTensor::bytes() const {
  TensorProto proto;
  write(proto, *this);
  return proto.SerializeAsString();
}

ModelBuilder::ModelBuilder(std::int64_t opset) : model_(std::make_shared<onnx::ModelProto>()) {
  model_->set_ir_version(10);
  model_->add_opset_import()->set_version(opset);
  model_->mutable_graph()->set_name("test");
}

std::string ModelBuilder::input(const std::string& name, DType type, const std::vector<DeclaredSize>& shape) {
  onnx::TensorShapeProto& proto = *add_input(*model_, name, code_of(type)).mutable_shape();
  for (const DeclaredSize& size : shape) {
    onnx::TensorShapeProto::Dimension& dim = *proto.add_dim();
    if (const auto* fixed = std::get_if<std::int64_t>(&size)) {
      dim.set_dim_value(*fixed);
    } else if (!std::get<std::string>(size).empty()) {
      dim.set_dim_param(std::get<std::string>(size));
    }
  }
  return name;
}

std::string ModelBuilder::input_of_open_rank(const std::string& name, int type_code) {
  add_input(*model_, name, type_code);
  return name;
}

std::string ModelBuilder::initializer(const StoredTensor& tensor, const std::string& name) {
  TensorProto& proto = *model_->mutable_graph()->add_initializer();
  write(proto, tensor);
  proto.set_name(name.empty() ? fresh_name() : name);
  return proto.name();
}

std::string ModelBuilder::sparse_initializer(const SparseTensor& tensor) {
  onnx::SparseTensorProto& proto = *model_->mutable_graph()->add_sparse_initializer();
  write(proto, tensor);
  proto.mutable_values()->set_name(fresh_name());
  return proto.values().name();
}

std::string ModelBuilder::list(const Integers& values) {
  return initializer(HostTensor(i64, {std::ssize(values)}, values));
}

std::string ModelBuilder::number(std::int64_t value) {
  return initializer(HostTensor(i64, {}, Integers{value}));
}

void ModelBuilder::node(const std::string& op, const Names& inputs, const Names& outputs,
                        const Attributes& attributes, const std::string& name) {
  onnx::NodeProto& proto = *model_->mutable_graph()->add_node();
  const auto [domain, type, overload] = parts_of(op);
  proto.set_domain(domain);
  proto.set_op_type(type);
  add_field(proto, 8, overload);
  proto.set_name(name);
  for (const std::string& input : inputs) proto.add_input(input);
  for (const std::string& output : outputs) proto.add_output(output);
  for (const auto& entry : attributes) *proto.add_attribute() = attribute_of(entry);
}

void ModelBuilder::function(const std::string& op, const Names& inputs, const Names& outputs,
                            const ModelBuilder& body, const Attributes& defaults) {
  onnx::FunctionProto& proto = *model_->add_functions();
  const auto [domain, name, overload] = parts_of(op);
  proto.set_domain(domain);
  proto.set_name(name);
  add_field(proto, 13, overload);
  for (const auto& entry : defaults) add_field(proto, 11, attribute_of(entry).SerializeAsString());
  proto.mutable_input()->Add(inputs.begin(), inputs.end());
  proto.mutable_output()->Add(outputs.begin(), outputs.end());
  *proto.mutable_node() = body.model_->graph().node();
  *proto.mutable_opset_import() = body.model_->opset_import();
}

Branch::Branch(const ModelBuilder& model) : graph_bytes(model.model_->graph().SerializeAsString()) {}

std::string ModelBuilder::op(const std::string& op, const Names& inputs, const Attributes& attributes) {
  std::string result = fresh_name();
  node(op, inputs, {result}, attributes);
  return result;
}

void ModelBuilder::output(const std::string& name) { model_->mutable_graph()->add_output()->set_name(name); }

std::string ModelBuilder::bytes() const { return model_->SerializeAsString(); }

}  // namespace kerf::test
