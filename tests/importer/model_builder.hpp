// Small ONNX models, written without protobuf's headers.
#pragma once
#include <map>
#include <memory>
#include <variant>

#include "harness/host_tensor.hpp"

namespace onnx {
class ModelProto;
}

namespace kerf::test {

using Names = std::vector<std::string>;

/// A TensorProto, whose fields need not agree.
struct StoredTensor {
  StoredTensor(const HostTensor&);
  StoredTensor(int type_code, Sizes sizes) : type(type_code), shape(std::move(sizes)) {}
  /// As a tensor file.
  std::string bytes() const;

  int type;
  Sizes shape;
  std::string raw = {};
  /// For the repeated field of the type, instead of `raw`.
  Reals numbers = {};
  std::map<std::string, std::string> external = {};
};

struct SparseTensor {
  HostTensor values;
  HostTensor indices;
  Sizes shape;
};

class ModelBuilder;
/// The graph of another model, as an attribute of an If.
struct Branch {
  Branch(const ModelBuilder&);
  std::string graph_bytes;
};
/// In a function, an attribute of its call.
struct Reference {
  std::string name;
};

using Attributes = std::map<std::string, std::variant<std::int64_t, double, std::string, Integers, Reals,
                                                      StoredTensor, SparseTensor, Branch, Reference>>;
/// A fixed size, a name, or "" for an open size with no name.
using DeclaredSize = std::variant<std::int64_t, std::string>;

/// The TensorProto.DataType.
int code_of(DType);

/// The calls that add a tensor give its name.
class ModelBuilder {
 public:
  explicit ModelBuilder(std::int64_t opset);

  std::string input(const std::string& name, DType, const std::vector<DeclaredSize>& shape);
  std::string input_of_open_rank(const std::string& name, int type_code);
  std::string initializer(const StoredTensor&, const std::string& name = "");
  std::string sparse_initializer(const SparseTensor&);
  /// Initializers of i64, with rank 1 and 0.
  std::string list(const Integers&);
  std::string number(std::int64_t);

  /// An operator of another domain is written "domain:Name", or "domain:Name:overload".
  void node(const std::string& op, const Names& inputs, const Names& outputs, const Attributes& = {},
            const std::string& name = "");
  /// A node with one result.
  std::string op(const std::string& op, const Names& inputs, const Attributes& = {});
  void output(const std::string& name);
  /// Defines an operator by the nodes and the opset of `body`.
  void function(const std::string& op, const Names& inputs, const Names& outputs, const ModelBuilder& body,
                const Attributes& defaults = {});

  std::string bytes() const;

 private:
  friend Branch;
  std::string fresh_name() { return "t" + std::to_string(count_++); }

  std::shared_ptr<onnx::ModelProto> model_;
  int count_ = 0;
};

}  // namespace kerf::test
