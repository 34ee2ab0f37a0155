// What a workload costs before it runs. None of it needs a GPU.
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

HostCosts measure_host_costs(const Entry&);

}  // namespace kerf::bench
