// `Options::checked`: before a run, a second program brings each descriptor and index to the host,
// where plain loops look for the first bad entry. The run's own kernels stay as they are.
#pragma once
#include "dsl/ir/graph_data.hpp"
#include "kerf/program.hpp"
#include "runtime/arguments/signature.hpp"

namespace kerf::runtime {

struct Prebuilt;

struct Probe {
  explicit Probe(const dsl::GraphData&);
  /// It has no outputs if there is nothing to check.
  dsl::GraphRef graph;
  /// The nodes whose descriptor or index is the output of the same number.
  dsl::Nodes users;
};

class Checker {
 public:
  /// The probe is compiled unless its kernels are given.
  Checker(const dsl::GraphData&, Device, Options, const Prebuilt* probe);

  /// Waits for the stream. Throws an ArgumentError that names the first bad entry.
  void check(const Resolved&, void* stream) const;

 private:
  const dsl::GraphData& graph_;
  Probe probe_;
  std::optional<Program> program_;
};

}  // namespace kerf::runtime
