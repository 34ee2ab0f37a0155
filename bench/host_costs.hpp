// What a workload costs before it runs.
#pragma once
#include "workload.hpp"

namespace kerf::bench {

/// Times are processor seconds of all threads, so they hardly depend on the cores or on other work.
struct HostCosts {
  /// Building the graph and planning it.
  double plan_seconds;
  /// NVRTC, for sm_90, of every kernel and variant.
  double compile_seconds;
  std::size_t kernels;
  std::int64_t input_bytes;
  std::int64_t workspace_bytes;
};

/// It needs no GPU.
HostCosts measure_host_costs(const Entry&);

/// From a graph to its first results, with the kernel cache as it is and the context ready.
struct FirstCall {
  double wall_seconds;
  std::uint64_t compiles;
};

FirstCall measure_first_call(const Workload&, Device);

}  // namespace kerf::bench
