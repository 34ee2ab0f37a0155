// The command's only contact with the importer, which a build may lack.
#pragma once
#include <filesystem>
#include <functional>
#include <string_view>

#include "kerf/onnx.hpp"

namespace kerf::cli {

bool has_onnx();

struct OnnxSource {
  std::vector<OnnxInput> inputs;
  std::vector<std::filesystem::path> data_files;
  std::function<Graph(const OnnxOptions&)> to_graph;
};

/// Without the importer, these throw a FileError that says how to get it.
OnnxSource open_onnx(const std::filesystem::path&, std::string_view bytes);
Tensor open_onnx_tensor(const std::filesystem::path&);

}  // namespace kerf::cli
