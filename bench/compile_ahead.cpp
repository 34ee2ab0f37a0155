#include "compile_ahead.hpp"

#include "measure.hpp"
#include "runtime/access.hpp"
#include "runtime/backends/cuda/nvrtc.hpp"

namespace kerf::bench {

CompileAhead::CompileAhead(const std::vector<Entry>& entries, Device device) {
  const std::string arch = runtime::arch_name(runtime::Access::backend(device).arch());
  const auto work = [this, &entries, arch](const std::stop_token& stop) {
    for (std::size_t i = next_++; i < entries.size() && !stop.stop_requested(); i = next_++) {
      try {
        const Workload workload = entries[i].make();
        precompile(workload.graph, {arch}, options_for(workload));
      } catch (const Error&) {
        return;  // The timing meets the same error, and reports it.
      }
    }
  };
  // A kernel's two variants compile side by side.
  for (unsigned i = 0; i < std::thread::hardware_concurrency() / 2; ++i) threads_.emplace_back(work);
}

}  // namespace kerf::bench
