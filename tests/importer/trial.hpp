// Imports a small model, runs it, and compares what comes out.
#pragma once
#include "harness/errors.hpp"
#include "harness/run.hpp"
#include "kerf/onnx.hpp"
#include "model_builder.hpp"

namespace kerf::test {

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

 private:
  Inputs inputs_;
  Results expected_;
};

}  // namespace kerf::test
