#include "codegen/planner.hpp"

#include <algorithm>

#include "codegen/emit/kernel.hpp"
#include "codegen/lower/fix_order.hpp"
#include "codegen/lower/join_subrows.hpp"
#include "codegen/lower/lower_cutoffs.hpp"
#include "codegen/lower/lower_scatters.hpp"
#include "codegen/lower/lower_searches.hpp"
#include "codegen/lower/lower_segments.hpp"
#include "codegen/lower/lower_top_k.hpp"
#include "codegen/lower/narrow_counts.hpp"
#include "codegen/lower/simplify.hpp"
#include "codegen/lower/specialise.hpp"
#include "codegen/report/describe.hpp"
#include "codegen/report/traffic.hpp"
#include "codegen/schedule/updates.hpp"
#include "codegen/schedule/usual_lengths.hpp"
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
void add_kernels(const Context& context, const PlannedLaunch& launch, bool is_last, Plan& plan) {
  Kernel kernel = emit_kernel(context, launch, {.previous = !plan.kernels.empty(), .next = !is_last});
  if (!has_room(kernel) || kernel.general.source.size() > max_source_bytes) {
    if (const auto halves = halve(launch)) {
      add_kernels(context, halves->first, false, plan);
      add_kernels(context, halves->second, is_last, plan);
      return;
    }
  }
  ensure(has_room(kernel), "one group needs more parameters than a kernel can have");
  describe_kernel(context, launch, kernel);
  plan.kernels.push_back(std::move(kernel));
}

/// Gives the plan kernels that compute the graph, in place of any that it had. It keeps their buffers.
std::optional<UsualLengths> plan_kernels(const dsl::GraphData& lowered, const Request& request, Plan& plan) {
  plan.kernels.clear();
  plan.counts = {};
  dsl::GraphRef graph = specialise(lowered, request);
  graph = lower_scatters(lower_cutoffs(graph, request), request);
  if (request.batch_invariant) graph = fix_order(graph);
  graph = lower_top_k(graph, request);
  graph = join_subrows(narrow_counts(lower_searches(graph)), request);
  graph = simplify(*graph, plan.counts);
  ExprPool pool;
  Memory memory(*graph, plan);
  const Context context{*graph, request, pool, memory};
  Fusion fusion = fuse(*graph, request, pool, memory);
  order_updates(context, fusion);
  const std::vector<PlannedLaunch> launches = plan_launches(context, fusion);
  for (const PlannedLaunch& launch : launches)
    add_kernels(context, launch, &launch == &launches.back(), plan);
  plan.workspace_bytes = place_workspace(memory, plan.kernels);
  plan.least_bytes = least_bytes(context, launches);
  plan.buffers = memory.buffers;
  plan.slot_count = memory.slot_count;
  return usual_lengths(context, fusion);
}

/// A kernel with no blocks is not launched.
void run_only_if(const Dim& applies, std::vector<Kernel>& kernels) {
  for (Kernel& kernel : kernels) {
    for (Variant* variant : {&kernel.fast, &kernel.general}) variant->blocks = variant->blocks * applies;
  }
}

Plan with_usual_lengths(const dsl::GraphData& lowered, const UsualLengths& usual, Plan wide) {
  if (find_unmet_condition(lowered, usual.request)) return wide;
  Plan plan = wide;
  plan_kernels(lowered, usual.request, plan);
  run_only_if(usual.applies, plan.kernels);
  run_only_if(1 - usual.applies, wide.kernels);
  wide.kernels[0].boundary = "it and the rest take the place of those before where " + usual.exceptions;
  std::ranges::move(wide.kernels, std::back_inserter(plan.kernels));
  // Not a `max`, which would be simplified as if the narrower ranges held for both.
  plan.workspace_bytes = plan.workspace_bytes * usual.applies + wide.workspace_bytes * (1 - usual.applies);
  return plan;
}

}  // namespace

Plan make_plan(const dsl::GraphData& original, const Request& given) {
  const Request request = given.batch_invariant ? for_any_batch(given) : given;
  const dsl::GraphRef lowered = lower_segments(*dsl::with_data_checks(original, request.checking), request);
  Plan plan;
  plan.slot_count = static_cast<int>(lowered->declarations.size_names.size() + lowered->scalars.size());
  const std::optional<UsualLengths> usual = plan_kernels(*lowered, request, plan);
  if (usual && !request.batch_invariant && !plan.kernels.empty())
    return with_usual_lengths(*lowered, *usual, std::move(plan));
  return plan;
}

}  // namespace kerf::codegen
