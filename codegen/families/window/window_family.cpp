#include "codegen/families/window/window_family.hpp"

#include <algorithm>

#include "codegen/families/loop/loop_family.hpp"
#include "codegen/families/loop/loop_layout.hpp"
#include "codegen/families/loop/segment_loops.hpp"
#include "codegen/schedule/cost.hpp"
#include "codegen/schedule/demand.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Whether the place of any element comes from data. Neighbouring lanes are then a whole run apart.
bool looks_up_elements(const ExprPool& pool, const Group& group) {
  const auto has_position = [](const Expr* x) {
    return std::ranges::any_of(all_dims(*x), [](const Dim& dim) { return uses_index(dim, slot::position); });
  };
  const auto gathers = [&](const Expr* x) {
    return x->kind == ExprKind::read && !x->inputs.empty() &&
           std::ranges::any_of(post_order({x}), has_position);
  };
  const auto scatters = [&](const GroupStore& placed) {
    return !placed.per_total_of && !pool.behind(placed.store.indices).empty();
  };
  return std::ranges::any_of(group.stores, scatters) ||
         std::ranges::any_of(post_order(roots_of(pool, group)), gathers);
}

/// The loop family takes the segments that no window holds, so the two have the same limits and scratch.
class WindowFamily final : public Family {
 public:
  WindowFamily() : Family({.name = "window", .owns_rows = true, .needs_many_rows = true}) {}

  Fit fit(const Request& request, const Node& node, const Extents& extents) const override {
    const bool fits =
        node.is_ragged() && is_narrow(extents.channels) &&
        loop_family().fit(request, node, extents) != Fit::none &&
        usual_segment_length(request, extents.length, node.dims[0]) <= request.policy().window.longest_usual;
    return fits ? Fit::possible : Fit::none;
  }

  /// A thread speaks for one segment, so a run longer than the usual segment would stay partly empty.
  Layout layout(const Context& context, const Group& group, bool /*is_alone*/) const override {
    const Policy::Window& policy = context.request.policy().window;
    const std::int64_t length = usual_length(context.request, group);
    // Each total of each channel takes registers for its scan, and more for its way back to the elements.
    const int channels = power_at_most(offset_of(group.extents.channels));
    const int crowding = channels * (channels > 1 && group.stages.size() > 3 ? 2 : 1);
    Layout layout;
    layout.elements = std::clamp(
        std::min(Demand(context, group).slots_within(policy.registers, layout), power_at_least(length)), 4,
        std::max(policy.longest_run / crowding, 4));
    layout.team = std::clamp(power_at_most(policy.segments * length * 3 / 2 / layout.elements), warp_size,
                             policy.most_threads);
    if (layout.team > warp_size) layout.threads = layout.team;
    return layout;
  }

  void reserve(const Context& context, ScheduledGroup& scheduled) const override {
    loop_family().reserve(context, scheduled);
    for (ScheduledGroup::Scratch& scratch : scheduled.scratch) scratch.is_rare = true;
  }

  double seconds(const Context& context, const ScheduledGroup& scheduled, double bytes) const override {
    const Request& request = context.request;
    const Policy::Window& policy = request.policy().window;
    const auto words = Demand(context, *scheduled.group).state(scheduled.layout);
    const double slowness =
        (looks_up_elements(context.pool, *scheduled.group) ? policy.slowness_of_lookups : policy.slowness) +
        policy.slowness_per_word * static_cast<double>(words);
    // A window waits for its offsets, and then for its elements.
    return streaming_seconds(
               request, bytes * slowness,
               request.typical(ceil_div(scheduled.group->extents.length,
                                        scheduled.layout.threads * scheduled.layout.elements))) +
           2 * request.target->load_time;
  }

  std::vector<Routine> emit(Arguments& arguments, const ScheduledGroup& scheduled) const override {
    const Layout& layout = scheduled.layout;
    return with_long_segments_and_gaps(arguments, scheduled, layout.positions() - layout.elements,
                                       emit_windows(arguments, scheduled));
  }
};

}  // namespace

const Family& window_family() {
  static const WindowFamily family;
  return family;
}

}  // namespace kerf::codegen
