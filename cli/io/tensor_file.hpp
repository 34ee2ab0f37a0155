// The data for one tensor of a model, with its own dtype and shape or as raw bytes. Every fault in it is a
// FileError.
#pragma once
#include <filesystem>
#include <optional>
#include <string>

#include "kerf/tensor.hpp"

namespace kerf::cli {

/// In any case of letters. The extensions are in lower case, with their dots.
bool has_extension(const std::filesystem::path&, std::initializer_list<std::string_view> extensions);

class TensorFile {
 public:
  /// `subject` is what messages call the tensor, such as `input "x"`.
  TensorFile(std::string subject, std::filesystem::path, std::optional<Tensor>);
  /// From a file's content, which is .npy or else raw.
  TensorFile(std::string subject, std::filesystem::path, std::string bytes);
  static TensorFile from_npy(std::string subject, std::filesystem::path, std::string_view bytes);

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
  void parse_npy(std::string_view bytes);
  void refuse_text(DType) const;
  Tensor converted(DType) const;

  std::string subject_;
  std::filesystem::path path_;
  std::optional<Tensor> typed_;
  /// The file's own type, since u16 becomes i32.
  bool has_16_bit_integers_ = false;
  std::string raw_;
};

}  // namespace kerf::cli
