#include "kerf/onnx.hpp"

#include "importer/inputs.hpp"
#include "importer/reading/protobuf.hpp"
#include "importer/reading/storage.hpp"
#include "importer/translate.hpp"
#include "support/text.hpp"

namespace kerf {
using namespace importer;
namespace {

/// Puts what was being read in front of an error. What is no `FileError` becomes an `Unsupported`.
template <class Unsupported, class Read>
auto reading(const std::string& source, const Read& read) {
  try {
    return read();
  } catch (const FileError& error) {
    throw FileError(source + ": " + error.what());
  } catch (const GraphError& error) {
    throw Unsupported(source + ": " + error.what());
  }
}

}  // namespace

OnnxModel OnnxModel::load(const std::filesystem::path& path) {
  return OnnxModel(std::make_shared<const Model>(reading<GraphError>(
      quote(path.string()), [&] { return parse_model(read_message_file(path), data_folder_of(path)); })));
}

OnnxModel OnnxModel::from_bytes(std::string_view bytes, const std::filesystem::path& data_folder) {
  return OnnxModel(std::make_shared<const Model>(
      reading<GraphError>("the model", [&] { return parse_model(bytes, {data_folder}); })));
}

std::vector<OnnxInput> OnnxModel::inputs() const { return describe_inputs(*model_, find_needs(*model_)); }

std::vector<std::filesystem::path> OnnxModel::data_files() const {
  return {model_->data_files.begin(), model_->data_files.end()};
}

Graph OnnxModel::to_graph(const OnnxOptions& options) const { return translate(*model_, options); }

Tensor load_onnx_tensor(const std::filesystem::path& path, Device device) {
  const auto [dtype, shape, bytes] = reading<FileError>(
      quote(path.string()), [&] { return parse_tensor(read_message_file(path), data_folder_of(path)); });
  return Tensor::from_host(bytes.data(), bytes.size() / size_of(dtype), dtype, dtype, shape, device);
}

}  // namespace kerf
