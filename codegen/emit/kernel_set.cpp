#include "codegen/emit/kernel_set.hpp"

#include <algorithm>

#include "codegen/emit/kernel.hpp"
#include "codegen/report/describe.hpp"
#include "codegen/schedule/workspace.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
namespace {

/// A kernel's parameters hold 32,764 bytes.
constexpr std::size_t max_parameters = 4095;
/// Beyond this, two kernels compile sooner than one.
constexpr std::size_t max_source_bytes = 160 << 10;

bool has_room(const Kernel& kernel) {
  return std::max(kernel.fast.parameters.size(), kernel.general.parameters.size()) <= max_parameters;
}

/// Adds the launch's kernel to the plan, or several if one would be too large. It leaves `neighbours` as they
/// are for the next launch.
void add_launch(const Context& context, const PlannedLaunch& launch, bool is_last, Neighbours& neighbours,
                Plan& plan) {
  neighbours.next = !is_last;
  Kernel kernel = emit_kernel(context, launch, neighbours);
  if (!has_room(kernel) || kernel.general.source.size() > max_source_bytes) {
    if (const auto halves = halve(launch)) {
      add_launch(context, halves->first, false, neighbours, plan);
      add_launch(context, halves->second, is_last, neighbours, plan);
      return;
    }
  }
  ensure(has_room(kernel), "one group needs more parameters than a kernel can have");
  describe_kernel(context, launch, kernel);
  kernel.alternative = static_cast<int>(plan.alternatives.size()) - 1;
  plan.kernels.push_back(std::move(kernel));
  neighbours.previous = true;
  for (const Job& job : launch.jobs) {
    if (const auto* probe = std::get_if<Probe>(&job)) neighbours.probes.push_back(*probe);
  }
}

}  // namespace

void add_kernels(Draft& draft, Plan& plan, const Draft* stands_in_for) {
  Neighbours neighbours{
      .previous = stands_in_for != nullptr, .next = false, .stands_by = stands_in_for != nullptr};
  // In the order of their launches, since a probe that was skipped has left its word unwritten.
  for (const PlannedLaunch& launch : stands_in_for ? stands_in_for->launches : std::vector<PlannedLaunch>()) {
    for (const Job& job : launch.jobs) {
      if (const auto* probe = std::get_if<Probe>(&job)) neighbours.probes.push_back(*probe);
    }
  }
  const std::size_t first = plan.kernels.size();
  for (const PlannedLaunch& launch : draft.launches) {
    const bool is_last = &launch == &draft.launches.back() && draft.fusion.probes.empty();
    add_launch(draft.context, launch, is_last, neighbours, plan);
  }
  const int gates = neighbours.probes.empty() ? -1 : neighbours.probes[0].buffer;
  Dim& workspace_bytes = plan.alternatives.back().workspace_bytes;
  workspace_bytes =
      max(workspace_bytes, place_workspace(draft.memory, std::span(plan.kernels).subspan(first), gates));
  plan.buffers = draft.memory.buffers;
  plan.slot_count = draft.memory.slot_count;
}

}  // namespace kerf::codegen
