// One run of one graph, with all that it takes to repeat it.
#pragma once
#include <filesystem>

#include "harness/run.hpp"

namespace kerf::test {

struct Trial {
  Graph graph;
  /// Only its profiles and schedule count.
  Options options;
  /// By how much each output may differ from the reference's. One that is not here must be equal.
  std::map<std::string, double> allowed_errors = {};

  std::map<std::string, HostTensor> tensors = {};
  /// The named sizes and scalars.
  std::map<std::string, std::int64_t> numbers = {};
  Layout layout = Layout::dense;

  Inputs inputs() const;

  /// As graph.json and run.json in a folder.
  void save(const std::filesystem::path&) const;
  static Trial load(const std::filesystem::path&);
};

struct Fault {
  /// The output that is wrong, or empty if the device threw.
  std::string output;
  std::string text;
};

/// Runs the trial on both programs. Throws the reference's ArgumentError if the graph refuses these sizes.
std::optional<Fault> compare(const Trial&, const Program& reference, const Program&);
/// The same from the graph alone. A trial that the reference refuses has no fault.
std::optional<Fault> find_fault(const Trial&, Device);

}  // namespace kerf::test
