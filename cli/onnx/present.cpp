#include "cli/onnx.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf::cli {

bool has_onnx() { return true; }

OnnxSource open_onnx(const std::filesystem::path& path, std::string_view bytes) {
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  const OnnxModel model =
      reading([&] { return quote(path.string()); }, [&] { return OnnxModel::from_bytes(bytes, folder); });
  return {model.inputs(), model.data_files(),
          [model](const OnnxOptions& options) { return model.to_graph(options); }};
}

Tensor open_onnx_tensor(const std::filesystem::path& path) { return load_onnx_tensor(path); }

}  // namespace kerf::cli
