#include "cli/onnx.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

[[noreturn]] void refuse(const std::filesystem::path& path) {
  throw FileError(quote(path.string()) +
                  " is an ONNX file, but this kerf was built without ONNX import; install libonnx-dev, "
                  "libprotobuf-dev and protobuf-compiler, and build it again");
}

}  // namespace

bool has_onnx() { return false; }
OnnxSource open_onnx(const std::filesystem::path& path, std::string_view) { refuse(path); }
Tensor open_onnx_tensor(const std::filesystem::path& path) { refuse(path); }

}  // namespace kerf::cli
