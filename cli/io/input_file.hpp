// One file of --loadInputs: .npy, an ONNX tensor, or raw bytes. Every fault in it is a FileError.
#pragma once
#include <filesystem>
#include <optional>
#include <string>

#include "kerf/tensor.hpp"

namespace kerf::cli {

class InputFile {
 public:
  InputFile(std::string input, std::filesystem::path);

  const std::filesystem::path& path() const { return path_; }
  /// Nothing for raw bytes.
  std::optional<Sizes> shape() const;
  /// How many elements it holds, if they are of this dtype.
  std::int64_t count(DType) const;
  /// Whether raw bytes that are to be i32 read as i64 numbers, which NumPy and PyTorch write by default.
  /// Their length cannot be trusted to give a size then.
  bool looks_wider_than(DType) const;
  [[noreturn]] void refuse_as_wider() const;
  /// On the cpu device. Another dtype is converted if no value changes, but for the rounding of floats.
  Tensor read(DType, const Sizes& shape) const;

 private:
  [[noreturn]] void refuse(std::string_view why) const;
  void refuse_text(DType) const;
  Tensor converted(DType) const;

  std::string input_;
  std::filesystem::path path_;
  std::optional<Tensor> typed_;
  std::string raw_;
};

}  // namespace kerf::cli
