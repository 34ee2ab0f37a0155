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

/// Adds the launch's kernel to the plan, or several if one would be too large.
void add_launch(const Context& context, const PlannedLaunch& launch, Neighbours neighbours, Plan& plan) {
  Kernel kernel = emit_kernel(context, launch, neighbours);
  if (!has_room(kernel) || kernel.general.source.size() > max_source_bytes) {
    if (const auto halves = halve(launch)) {
      add_launch(context, halves->first, {.previous = neighbours.previous, .next = true}, plan);
      add_launch(context, halves->second, {.previous = true, .next = neighbours.next}, plan);
      return;
    }
  }
  ensure(has_room(kernel), "one group needs more parameters than a kernel can have");
  describe_kernel(context, launch, kernel);
  kernel.alternative = static_cast<int>(plan.alternatives.size()) - 1;
  plan.kernels.push_back(std::move(kernel));
}

}  // namespace

void add_kernels(Draft& draft, Plan& plan) {
  const std::size_t first = plan.kernels.size();
  for (std::size_t i = 0; i < draft.launches.size(); ++i)
    add_launch(draft.context, draft.launches[i], {.previous = i > 0, .next = i + 1 < draft.launches.size()},
               plan);
  plan.alternatives.back().workspace_bytes =
      place_workspace(draft.memory, std::span(plan.kernels).subspan(first));
  plan.buffers = draft.memory.buffers;
  plan.slot_count = draft.memory.slot_count;
}

}  // namespace kerf::codegen
