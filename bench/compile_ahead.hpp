// Fills the kernel cache on spare cores while earlier workloads are timed.
#pragma once
#include <atomic>
#include <thread>

#include "workload.hpp"

namespace kerf::bench {

class CompileAhead {
 public:
  /// The entries must outlive this.
  CompileAhead(const std::vector<Entry>&, Device);

 private:
  std::atomic<std::size_t> next_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace kerf::bench
