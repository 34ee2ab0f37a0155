// A model file of any kind, with what the command line says of its inputs.
#pragma once
#include "cli/flags/specs.hpp"
#include "cli/io/loading.hpp"
#include "dsl/ir/graph_data.hpp"
#include "kerf/bundle.hpp"

namespace kerf::cli {

struct Model {
  std::filesystem::path path;
  /// "graph file", "bundle" or "ONNX model".
  std::string_view kind;
  Graph graph = {};
  std::optional<Bundle> bundle = {};
  /// The external data of an ONNX model.
  std::vector<std::filesystem::path> data_files = {};
  /// The names that flags may use: the graph's inputs, and those of an ONNX model that became constants.
  std::vector<std::string> input_names = {};
  /// From --loadInputs.
  TensorFiles files = {};
  /// From --loadRefOutputs.
  TensorFiles references = {};
  /// From --shapes, and from the files that know their own.
  std::map<std::string, Sizes, std::less<>> shapes = {};

  const dsl::GraphData& data() const;
  std::vector<std::string> output_names() const;
};

/// The operands, and the values of --onnx and --loadEngine. There is at least one.
std::vector<std::filesystem::path> model_paths(const CommandLine&);
std::filesystem::path only_model_path(const CommandLine&);

/// The content decides the kind. `site` is for a bundle that must be compiled again.
Model open_model(const std::filesystem::path&, const CommandLine&, const Options& site = {});

}  // namespace kerf::cli
