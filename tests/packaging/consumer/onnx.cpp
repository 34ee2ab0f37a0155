// Reaches the ONNX import, whose errors are the core library's.
#include <kerf/onnx.hpp>

int main() try {
  kerf::OnnxModel::from_bytes("no model");
  return 1;
} catch (const kerf::FileError&) {
  return 0;
}
