#include "cli/onnx.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf::cli {

bool has_onnx() { return true; }

OnnxSource open_onnx(const std::filesystem::path& path, std::string_view bytes) {
  // Only the file's path leads to the folder of a link's target, and only the bytes serve for a pipe.
  const auto from_pipe = [&] {
    return OnnxModel::from_bytes(bytes, std::filesystem::absolute(path).parent_path());
  };
  const OnnxModel model = std::filesystem::is_regular_file(path)
                              ? OnnxModel::load(path)
                              : reading([&] { return quote(path.string()); }, from_pipe);
  return {model.inputs(), model.data_files(),
          [model](const OnnxOptions& options) { return model.to_graph(options); }};
}

Tensor open_onnx_tensor(const std::filesystem::path& path) { return load_onnx_tensor(path); }

}  // namespace kerf::cli
