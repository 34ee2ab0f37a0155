// A mock of the CUDA driver, with two sm_90 GPUs whose memory is the host's. It runs no kernel.
//
// It records calls, and enforces what the driver's manual says of contexts and of stream capture. It ends the
// process on any call after its exit handler has run.
#pragma once
#include <cuda.h>

#include <functional>
#include <string>
#include <vector>

namespace mock_cuda {

struct Call {
  /// As in the manual, with no version suffix. NVTX ranges appear as "push NAME" and "pop".
  std::string name;
  CUcontext context;
  CUstream stream;
  CUfunction function;
};

/// The calls that this thread makes within `body`.
std::vector<Call> record(const std::function<void()>& body);
/// This thread's next call of that name fails.
void fail_next(const char* name, CUresult);
/// What cuDriverGetVersion says from now on.
void set_version(int);
/// What this GPU says of itself from now on: 90 for sm_90. MOCK_CUDA_ARCH sets it for all, from the start.
void set_arch(int ordinal, int arch);

int live_allocations();
int live_modules();

}  // namespace mock_cuda
