#include "codegen/schedule/verify.hpp"

#include <algorithm>

#include "codegen/fuse/locality.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
namespace {

void verify_phases(const Group& group) {
  for (const Stage& stage : group.stages) {
    for (const Expr* x : post_order(stage.operands)) {
      if ((x->kind != ExprKind::held && x->kind != ExprKind::buffered) || x->node->op != dsl::Op::part)
        continue;
      const Stage* maker = stage_of(group, x->node);
      ensure(maker && maker->phase < stage.phase, "a stage reads a result that its group does not have yet");
    }
  }
}

}  // namespace

void verify(const Context& context, const std::vector<PlannedLaunch>& launches) {
  // A value with no elements is never written.
  std::set<int> awaited;
  for (const PlannedLaunch& launch : launches) awaited.merge(traffic_of(context, launch.jobs).writes);
  for (const PlannedLaunch& launch : launches) {
    for (const Job& job : launch.jobs) {
      if (const auto* scheduled = std::get_if<ScheduledGroup>(&job)) verify_phases(*scheduled->group);
      const Traffic own = traffic_of(context, {job});
      for (const int buffer : own.reads) {
        // A scatter counts as reading what it leaves in place.
        ensure(context.memory[buffer].kind != BufferKind::workspace || !awaited.contains(buffer) ||
                   own.writes.contains(buffer),
               "a launch reads workspace before it is written");
      }
    }
    for (const int buffer : traffic_of(context, launch.jobs).writes) awaited.erase(buffer);
  }
}

}  // namespace kerf::codegen
