#include "runtime/program/executor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/access.hpp"
#include "runtime/program/deferred_kernel.hpp"

namespace kerf::runtime {
using namespace codegen;
namespace {

const View& view_of(const Buffer& buffer, const Resolved& run) {
  return *(buffer.kind == BufferKind::input ? run.inputs : run.outputs)[buffer.index];
}

bool meets(const Requirement& requirement, const Buffer& buffer, const View& view) {
  const ViewLayout& layout = Access::layout(view);
  if (layout.is_empty) return true;
  if (reinterpret_cast<std::uintptr_t>(view.data()) % requirement.alignment != 0) return false;
  if (layout.is_dense) return true;
  if (!buffer.allows_pitch() || layout.strides.back() != 1) return false;
  const auto element_bytes = static_cast<std::int64_t>(size_of(buffer.dtype));
  for (std::size_t axis = 0; axis + 1 < layout.shape.size(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] * element_bytes % vector_bytes != 0) return false;
  }
  return true;
}

}  // namespace

void Launches::enqueue(void* stream) const {
  if (!calls_.empty()) runner_->enqueue(calls_, stream);
}

void Launches::enqueue_one(std::size_t launch, void* stream) const {
  runner_->enqueue(std::span(calls_).subspan(launch, 1), stream);
}

Executor::Executor(const dsl::GraphData& graph, Plans plans, const std::vector<Binary>& binaries,
                   Device device, const Options& options)
    : graph_(graph),
      runner_(Access::backend(device).runner()),
      plans_(std::move(plans)),
      unoptimised_(unoptimised_kernels(plans_, binaries)) {
  std::unordered_map<const std::string*, std::shared_ptr<LoadedKernel>> loaded;
  auto binary = binaries.begin();
  for (const Plan& plan : plans_) {
    auto& variants = kernels_.emplace_back();
    for (std::size_t i = 0; i < 2 * plan.kernels.size(); ++i, ++binary) {
      if (!*binary) {
        const Kernel& own = plan.kernels[i / 2];
        variants.push_back(
            deferred_kernel(*runner_, (i % 2 == 0 ? own.fast : own.general).source, own.name, options));
        continue;
      }
      std::shared_ptr<LoadedKernel>& kernel = loaded[binary->get()];
      if (!kernel) kernel = runner_->load(**binary, plan.kernels[i / 2].name);
      variants.push_back(kernel);
    }
    for (const Buffer& buffer : plan.buffers) {
      if (buffer.kind != BufferKind::constant || constants_.contains(buffer.index)) continue;
      const dsl::Bytes& bytes = *graph.declarations.constants[buffer.index];
      constants_.emplace(buffer.index,
                         Tensor::from_host(bytes.data(), bytes.size() / size_of(buffer.dtype), buffer.dtype,
                                           buffer.dtype, evaluate(buffer.shape, {}), device));
    }
  }
}

std::size_t Executor::launch_count(const Resolved& run) const {
  const int alternative = plans_[run.profile].alternative_for(run.sizes);
  return std::ranges::count_if(plans_[run.profile].kernels, [&](const Kernel& kernel) {
    return kernel.alternative == alternative && dsl::evaluate(kernel.fast.blocks, run.sizes) > 0;
  });
}

Sizes Executor::fill_slots(const Plan& plan, const Resolved& run, void* workspace,
                           const FaultRoute& faults) const {
  Sizes slots(plan.slot_count);
  auto next = std::ranges::copy(run.sizes, slots.begin()).out;
  // A scalar lies in the low bytes of its slot.
  for (std::size_t i = 0; i < run.scalars.size(); ++i)
    dsl::store(&*next++, dsl::compute_type(graph_.scalars[i].node->dtype), run.scalars[i]);
  for (const Buffer& buffer : plan.buffers) {
    std::int64_t& address = slots[buffer.slot];
    if (buffer.is_callers()) {
      const View& view = view_of(buffer, run);
      address = reinterpret_cast<std::intptr_t>(view.data());
      std::ranges::copy(Access::strides(view), slots.begin() + buffer.slot + 1);
    } else if (buffer.kind == BufferKind::constant) {
      address = reinterpret_cast<std::intptr_t>(constants_.at(buffer.index).data());
    } else if (buffer.kind == BufferKind::faults) {
      address = reinterpret_cast<std::intptr_t>(faults.mailbox ? faults.mailbox->record() : nullptr);
      slots[buffer.slot + 1] = faults.tag;
    } else {
      address =
          reinterpret_cast<std::intptr_t>(workspace) + dsl::evaluate(buffer.workspace_offset, run.sizes);
    }
  }
  return slots;
}

Launches Executor::lay_out(const Resolved& run, void* workspace, const FaultRoute& faults) const {
  const Plan& plan = plans_[run.profile];
  const Sizes slots = fill_slots(plan, run, workspace, faults);
  Launches launches;
  launches.runner_ = runner_;
  launches.calls_.reserve(plan.kernels.size());
  launches.choices_.reserve(plan.kernels.size());
  std::size_t most_parameters = 0;
  for (const Kernel& kernel : plan.kernels)
    most_parameters += std::max(kernel.fast.parameters.size(), kernel.general.parameters.size());
  launches.parameters_.resize(most_parameters);
  const int alternative = plan.alternative_for(run.sizes);
  std::int64_t* next = launches.parameters_.data();
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
    const Kernel& kernel = plan.kernels[i];
    if (kernel.alternative != alternative) continue;
    const bool is_fast = std::ranges::all_of(kernel.requirements, [&](const Requirement& requirement) {
      const Buffer& buffer = plan.buffers[requirement.buffer];
      return meets(requirement, buffer, view_of(buffer, run));
    });
    const Variant& variant = is_fast ? kernel.fast : kernel.general;
    const std::int64_t blocks = dsl::evaluate(variant.blocks, slots);
    if (blocks > INT32_MAX)
      throw ArgumentError(
          fmt::format("these sizes need {} blocks in one launch, and the limit is {}", blocks, INT32_MAX));
    if (blocks == 0) continue;
    launches.choices_.push_back({&kernel, is_fast});
    launches.calls_.push_back({kernels_[run.profile][2 * i + (is_fast ? 0 : 1)].get(),
                               static_cast<unsigned>(blocks), kernel.threads,
                               std::span(next, variant.parameters.size())});
    for (const Dim& parameter : variant.parameters) *next++ = dsl::evaluate(parameter, slots);
  }
  return launches;
}

}  // namespace kerf::runtime
