// Named ranges for profilers such as Nsight Systems.
#pragma once

namespace kerf::runtime {

/// Covers a scope of this thread. With a null name it does nothing, unless KERF_NVTX asks for every run.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name);
  ~NvtxRange();
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;

 private:
  bool is_open_;
};

}  // namespace kerf::runtime
