// An ONNX model as plain data.
#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "kerf/tensor.hpp"

namespace kerf::importer {

/// Dense, row-major elements.
struct TensorData {
  DType dtype = f32;
  Sizes shape = {};
  std::string bytes = {};
};

/// The empty state stands for the kinds that no operator here takes, such as a graph.
using Attribute =
    std::variant<std::monostate, std::int64_t, float, std::string, Sizes, std::vector<float>, TensorData>;

struct ModelNode {
  /// As messages call it: `node 3 "name" (Add)`.
  std::string label = {};
  /// With its domain in front, unless that is ONNX's own.
  std::string op;
  /// The model's, or that of the function that it comes from.
  std::int64_t opset;
  /// An empty name is an optional operand or result that is left out. The operands of an If are its
  /// condition, the outputs of its first branch, and those of its second.
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::map<std::string, Attribute, std::less<>> attributes = {};
  /// The branch of an If that it lies in, or 0 for none.
  int branch = 0;
  /// Of an If. Its else branch has the next number.
  int then_branch = 0;
};

struct DeclaredShape {
  /// -1 where a size is open.
  Sizes sizes;
  /// Empty where a size is fixed, or is open and has no name.
  std::vector<std::string> names;
};

struct ModelInput {
  std::string name;
  DType dtype;
  std::optional<DeclaredShape> shape;
};

struct Model {
  std::int64_t opset = 0;
  /// Those of all branches, each after the nodes that it reads.
  std::vector<ModelNode> nodes;
  int branch_count = 1;
  std::vector<ModelInput> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, TensorData> initializers;
  std::set<std::filesystem::path> data_files;
};

/// From a TensorProto.DataType. Throws a GraphError that starts with `subject` if kerf has no such dtype.
DType dtype_from_code(std::int64_t code, std::string_view subject);

/// Throws a GraphError that starts with `subject` if a size is negative or the shape is past the limits.
std::int64_t count_elements(const Sizes&, std::string_view subject);

/// In quotes, and cut short if it is very long.
std::string quote_name(std::string_view);

}  // namespace kerf::importer
