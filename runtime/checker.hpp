// `Options::checked`: before a run, a second program brings each descriptor and index to the host,
// where plain loops look for the first bad entry. The run's own kernels stay as they are.
#pragma once
#include "dsl/graph_data.hpp"
#include "kerf/program.hpp"
#include "runtime/signature.hpp"

namespace kerf::runtime {

class Checker {
 public:
  Checker(const dsl::GraphData&, Device, Options);

  /// Waits for the stream. Throws an ArgumentError that names the first bad entry.
  void check(const Resolved&, void* stream) const;

 private:
  const dsl::GraphData& graph_;
  /// The nodes whose descriptor or index is the probe's output of the same number.
  dsl::Nodes users_;
  std::vector<std::string> output_names_;
  std::optional<Program> probe_;
};

}  // namespace kerf::runtime
