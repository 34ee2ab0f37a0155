#include "kerf/device.hpp"

#include <fmt/core.h>

#include <cstring>
#include <new>

#include "codegen/plan.hpp"
#include "runtime/access.hpp"
#include "runtime/backends/backend.hpp"
#include "runtime/backends/cuda/gpu.hpp"
#include "runtime/backends/emulator/emulator.hpp"
#include "runtime/faults/reporter.hpp"
#include "runtime/warnings.hpp"

namespace kerf {
namespace runtime {
namespace {

constexpr std::align_val_t alignment{codegen::workspace_alignment};

class ReferenceBackend final : public Backend {
  std::string name() const override { return "cpu"; }
};

}  // namespace

void KernelRunner::enqueue(std::span<const KernelCall> calls, void* stream) const {
  for (const KernelCall& call : calls)
    call.kernel->launch(call.blocks, call.threads, call.parameters, stream);
}

void* Backend::allocate(std::size_t bytes) const {
  void* data = ::operator new(bytes, alignment, std::nothrow);
  if (!data) throw DeviceError(fmt::format("{}: out of memory for {} bytes", name(), bytes));
  return data;
}

void Backend::release(void* data) const noexcept { ::operator delete(data, alignment); }
void Backend::upload(void* target, const void* host, std::size_t bytes) const {
  std::memcpy(target, host, bytes);
}
void Backend::download(void* host, const void* source, std::size_t bytes) const {
  std::memcpy(host, source, bytes);
}

Allocation::Allocation(Device where, std::size_t bytes)
    : device(where), data(bytes > 0 ? Access::backend(where).allocate(bytes) : nullptr) {}

Allocation::~Allocation() {
  if (data) Access::backend(device).release(data);
}

}  // namespace runtime

Device Device::cuda(int ordinal) { return Device(&runtime::gpu_backend(ordinal)); }
Device Device::emulator() { return Device(&runtime::emulator_backend()); }

Device Device::cpu() {
  static auto* const backend = new runtime::ReferenceBackend;
  return Device(backend);
}

Device Device::best() {
  static const auto* const search = new runtime::GpuSearch(runtime::find_working_gpu());
  const Device device = search->found ? Device(search->found) : cpu();
  if (!search->problem.empty())
    runtime::warn_once(fmt::format("the best device is {}, because {}", device.name(), search->problem));
  return device;
}

int Device::cuda_count() { return runtime::gpu_count(); }
std::string Device::name() const { return backend_->name(); }
bool Device::is_cuda() const { return backend_->arch() != 0; }

void Device::synchronize(void* stream) const {
  backend_->synchronize(stream);
  runtime::Reporter::throw_pending(*this);
}

}  // namespace kerf
