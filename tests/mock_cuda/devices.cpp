// Devices, contexts, memory and modules.
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "state.hpp"

struct CUmod_st {  // NOLINT(readability-identifier-naming): cuda.h declares the name
  CUfunc_st function;
};

namespace mock_cuda {
namespace {

constexpr std::size_t memory_bytes = std::size_t{4} << 30;

int initial_arch() {
  const char* const chosen = std::getenv("MOCK_CUDA_ARCH");
  return chosen ? std::stoi(chosen) : 90;
}

std::array<CUctx_st, 2> primary_contexts{{{0}, {1}}};
thread_local std::array<CUcontext, 16> context_stack{};
thread_local std::size_t context_depth = 0;
std::atomic<int> allocations = 0;
std::atomic<int> modules = 0;
std::atomic<int> driver_version = CUDA_VERSION;
std::array<std::atomic<int>, 2> archs{initial_arch(), initial_arch()};

/// Gives `value` as the result of a call that was let in.
template <class T, class Value>
CUresult answer(CUresult entry, T* result, const Value& value) {
  if (entry == CUDA_SUCCESS) *result = value;
  return entry;
}

CUresult allocate(const char* call, void** data, std::size_t bytes) {
  if (const CUresult error = enter_unsafe(call)) return error;
  if (bytes > memory_bytes || posix_memalign(data, 256, bytes) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  ++allocations;
  return CUDA_SUCCESS;
}

CUresult release(const char* call, void* data) {
  if (const CUresult error = enter_unsafe(call)) return error;
  std::free(data);
  --allocations;
  return CUDA_SUCCESS;
}

int attribute_value(CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return archs.at(device) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return archs.at(device) % 10;
    default: return 100;
  }
}

CUresult load(const char* call, CUmodule* module, const void* image) {
  if (const CUresult error = enter_unsafe(call)) return error;
  // A cubin's header has a zero byte, which ends the search.
  constexpr const char* mark = ".target sm_";
  const char* const target = std::strstr(static_cast<const char*>(image), mark);
  *module = new CUmod_st{{current_context(), target ? std::stoi(target + std::strlen(mark)) : 90}};
  ++modules;
  return CUDA_SUCCESS;
}

}  // namespace

CUcontext current_context() { return context_stack[context_depth]; }
int live_allocations() { return allocations; }
int live_modules() { return modules; }
void set_version(int version) { driver_version = version; }
void set_arch(int ordinal, int arch) { archs.at(ordinal) = arch; }

}  // namespace mock_cuda

using namespace mock_cuda;

CUresult cuInit(unsigned /*flags*/) {
  start();
  return enter("cuInit");
}

CUresult cuDriverGetVersion(int* version) { return answer(CUDA_SUCCESS, version, driver_version.load()); }
CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  return answer(CUDA_SUCCESS, text, "mock fault");
}
CUresult cuDeviceGetCount(int* count) {
  return answer(enter("cuDeviceGetCount"), count, primary_contexts.size());
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(enter("cuDeviceGet"), device, ordinal); }

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::snprintf(name, length, "Mock GPU");
  return enter("cuDeviceGetName");
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return answer(enter("cuDeviceGetAttribute"), value, attribute_value(attribute, device));
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) {
  return answer(enter("cuDeviceTotalMem"), bytes, memory_bytes);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer(enter("cuDevicePrimaryCtxRetain"), context, &primary_contexts.at(device));
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer(enter("cuCtxGetCurrent"), context, current_context());
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return answer(enter("cuCtxSetCurrent"), &context_stack[context_depth], context);
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (const CUresult error = enter("cuCtxPushCurrent")) return error;
  context_stack.at(++context_depth) = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (const CUresult error = enter("cuCtxPopCurrent")) return error;
  if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  *context = context_stack[context_depth--];
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  void* data = nullptr;
  const CUresult result = allocate("cuMemAlloc", &data, bytes);
  return answer(result, address, reinterpret_cast<CUdeviceptr>(data));
}

CUresult cuMemFree(CUdeviceptr address) { return release("cuMemFree", on_host(address)); }
CUresult cuMemAllocHost(void** data, std::size_t bytes) { return allocate("cuMemAllocHost", data, bytes); }
CUresult cuMemFreeHost(void* data) { return release("cuMemFreeHost", data); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return load("cuModuleLoadData", module, image);
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options,
                            void** values) {
  // The tests take this call to mean a load with no optimisation.
  if (count != 1 || *options != CU_JIT_OPTIMIZATION_LEVEL || *values) return CUDA_ERROR_NOT_SUPPORTED;
  return load("cuModuleLoadDataEx", module, image);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* /*name*/) {
  return answer(enter_unsafe("cuModuleGetFunction"), function, &module->function);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (attribute != CU_FUNC_ATTRIBUTE_PTX_VERSION) return CUDA_ERROR_NOT_SUPPORTED;
  return answer(enter("cuFuncGetAttribute"), value, function->arch);
}

CUresult cuModuleUnload(CUmodule module) {
  if (const CUresult error = enter_unsafe("cuModuleUnload")) return error;
  delete module;
  --modules;
  return CUDA_SUCCESS;
}
