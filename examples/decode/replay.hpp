// Captures a run in a CUDA graph, and replays it.
//
// A server would link CUDA and call cudaStreamBeginCapture. This opens the driver only if there is a GPU.
#pragma once
#include <dlfcn.h>

#include <kerf/kerf.hpp>
#include <stdexcept>
#include <string>

namespace decode {

template <class... Arguments>
void call_driver(const std::string& name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto function =
      reinterpret_cast<int (*)(Arguments...)>(driver ? dlsym(driver, name.c_str()) : nullptr);
  if (!function || function(arguments...) != 0) throw std::runtime_error(name + " failed");
}

/// For a run on the first GPU.
inline void capture_and_replay(const kerf::Binding& run, int times) {
  void* gpu = nullptr;
  void* stream = nullptr;
  void* graph = nullptr;
  void* executable = nullptr;
  call_driver("cuDevicePrimaryCtxRetain", &gpu, 0);
  call_driver("cuCtxSetCurrent", gpu);
  call_driver("cuStreamCreate", &stream, 0U);

  call_driver("cuStreamBeginCapture_v2", stream, 0);
  run.launch(stream);
  call_driver("cuStreamEndCapture", stream, &graph);
  call_driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
  for (int i = 0; i < times; ++i) call_driver("cuGraphLaunch", executable, stream);
  call_driver("cuStreamSynchronize", stream);

  call_driver("cuGraphExecDestroy", executable);
  call_driver("cuGraphDestroy", graph);
  call_driver("cuStreamDestroy_v2", stream);
  call_driver("cuDevicePrimaryCtxRelease_v2", 0);
}

}  // namespace decode
