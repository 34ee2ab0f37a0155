// The elements of tensors, in each of the ways that ONNX stores them.
#pragma once
#include "importer/model.hpp"
#include "importer/reading/storage.hpp"

namespace onnx {
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace kerf::importer {

/// Messages start with the `subject`.
class TensorReader {
 public:
  explicit TensorReader(DataFolder folder) : folder_(std::move(folder)) {}

  /// Counts a tensor against the limits. Announce all before reading any, so that a refusal costs no memory.
  void announce(const onnx::TensorProto&, const std::string& subject);
  void announce(const onnx::SparseTensorProto&, const std::string& subject);

  TensorData read(const onnx::TensorProto&, const std::string& subject) const;
  /// Gives the dense form.
  TensorData read(const onnx::SparseTensorProto&, const std::string& subject) const;

  /// The external files of the tensors that were announced.
  const std::set<std::filesystem::path>& files() const { return files_; }

 private:
  DataFolder folder_;
  std::set<std::filesystem::path> files_;
  std::int64_t external_bytes_ = 0;
  std::int64_t sparse_bytes_ = 0;
};

}  // namespace kerf::importer
