// What a Bundle holds.
#pragma once
#include <set>

#include "kerf/bundle.hpp"
#include "runtime/program/plans.hpp"

namespace kerf::runtime {

using CodeByArch = std::map<int, std::vector<Binary>>;

struct BundleData {
  dsl::GraphRef graph;
  Options options;
  /// With the schedules that tuning chose.
  std::vector<codegen::Request> requests;
  /// For each target of its architectures, by that target's first.
  std::map<int, Plans> plans;
  /// In the order of `compile_jobs`.
  CodeByArch cubins;
  CodeByArch ptx;
  /// Of the NVRTC that made them, or empty if that is not known.
  std::string nvrtc_version;

  /// Of a loaded bundle, the graph as it stood in the file.
  std::string graph_text;
  /// If its plans are of another version they are not read, nor is its code, and this is the whole file.
  std::string outdated_file;

  bool is_outdated() const { return !outdated_file.empty(); }
  const Plans& plans_for(int arch) const { return plans.at(codegen::target_for(arch).first_arch); }
  /// Those for the newest of its targets, or none.
  Plans newest_plans() const { return plans.empty() ? Plans() : plans.rbegin()->second; }
  /// Those of its cubins.
  std::set<int> archs() const;
};

/// With no architectures it holds a graph and plans for the host devices. `timed_on` is for tuning, which
/// otherwise takes the GPU that the options name.
Bundle make_bundle(dsl::GraphRef, const std::set<int>& archs, const Options&,
                   std::optional<Device> timed_on = {});

}  // namespace kerf::runtime
