// ONNX models as graphs. Link kerf::onnx to use this header.
#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/diagnostics.hpp"
#include "kerf/graph.hpp"
#include "kerf/tensor.hpp"

namespace KERF_API kerf {
namespace importer {
struct Model;
}

/// An input of a model that has no initializer.
struct OnnxInput {
  std::string name;
  DType dtype;
  /// -1 stands for a size that the model leaves open. Nothing, if it leaves the rank open too.
  std::optional<Sizes> shape;
  /// Its values decide a shape, an axis, a k or a branch, so `OnnxOptions::constants` must give them.
  bool must_be_constant = false;
  /// For each axis, the name of its open size, or an empty one.
  std::vector<std::string> size_names = {};
};

struct OnnxOptions {
  /// Values for inputs, on any device. These become constants, and are no inputs of the graph.
  std::map<std::string, Tensor> constants = {};
  /// Shapes for inputs, with -1 for a size that stays as the model has it. What stays open is a named size.
  std::map<std::string, Sizes> shapes = {};
  /// Is told if the model has matrix products that are large enough to be slow. By default that goes to the
  /// handler of `set_warning_handler`.
  WarningHandler warn = pass_warning;
};

/// A model that has been read and checked. It is immutable, and copies share it.
class OnnxModel {
 public:
  /// Reads external data from the file's folder. Throws a FileError for what cannot be read, and a
  /// GraphError that lists the operators and attributes that kerf lacks.
  static OnnxModel load(const std::filesystem::path&);
  /// The same from memory. With no folder, a model with external data is refused.
  static OnnxModel from_bytes(std::string_view, const std::filesystem::path& data_folder = {});

  /// In the model's order.
  std::vector<OnnxInput> inputs() const;
  /// The files that hold its external data.
  std::vector<std::filesystem::path> data_files() const;
  /// Inputs and outputs keep their names and order. Throws an ArgumentError if the options do not fit
  /// the model, and a GraphError that names the node whose operands do not fit it.
  Graph to_graph(const OnnxOptions& = {}) const;

 private:
  explicit OnnxModel(std::shared_ptr<const importer::Model> model) : model_(std::move(model)) {}
  std::shared_ptr<const importer::Model> model_;
};

/// A file that holds one TensorProto, such as `input_0.pb` in ONNX's test data. Throws a FileError.
Tensor load_onnx_tensor(const std::filesystem::path&, Device = Device::cpu());

}  // namespace KERF_API kerf
