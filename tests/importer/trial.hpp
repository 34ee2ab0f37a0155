// Imports a small model, runs it, and compares what comes out.
#pragma once
#include <set>

#include "harness/errors.hpp"
#include "harness/run.hpp"
#include "kerf/onnx.hpp"
#include "model_builder.hpp"

namespace kerf::test {

/// The folders of ONNX's own cases, in order: Debian's, or those in the folder that KERF_ONNX_NODE_CASES
/// names.
std::set<std::filesystem::path> node_cases();

Graph graph_of(const ModelBuilder&, const OnnxOptions& = {});

/// A model together with its inputs and the results that they must give.
class Trial : public ModelBuilder {
 public:
  using ModelBuilder::ModelBuilder;

  /// A new input of this tensor's shape, or of `shape`.
  std::string given(const HostTensor&, const std::vector<DeclaredSize>& shape = {});
  /// Makes an output of the tensor.
  void expect(const std::string& name, const HostTensor& expected);
  /// The output's shape, in terms of the named sizes.
  std::string shape_of(const std::string& name) const;

  /// On every device.
  void check(Tolerance = {}, Where = Where::here()) const;
  /// On the reference device alone, which compiles nothing.
  void check_reference(Tolerance = {}, Where = Where::here()) const;

 private:
  Inputs inputs_;
  Results expected_;
};

}  // namespace kerf::test
