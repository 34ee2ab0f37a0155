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
  AttributeProto& proto;
};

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
  const std::size_t colon = op.find(':');
  if (colon != std::string::npos) proto.set_domain(op.substr(0, colon));
  proto.set_op_type(op.substr(colon + 1));
  proto.set_name(name);
  for (const std::string& input : inputs) proto.add_input(input);
  for (const std::string& output : outputs) proto.add_output(output);
  for (const auto& [key, value] : attributes) {
    AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(key);
    attribute.set_type(std::visit(AttributeWriter{attribute}, value));
  }
}

std::string ModelBuilder::op(const std::string& op, const Names& inputs, const Attributes& attributes) {
  std::string result = fresh_name();
  node(op, inputs, {result}, attributes);
  return result;
}

void ModelBuilder::output(const std::string& name) { model_->mutable_graph()->add_output()->set_name(name); }

std::string ModelBuilder::bytes() const { return model_->SerializeAsString(); }

}  // namespace kerf::test
