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
  // A scatter counts as reading its buffer, but a `place` needs nothing to be there.
  std::set<int> placed;
  for (const dsl::Node* node : context.graph.live_nodes()) {
    if (node->op == dsl::Op::place) placed.insert(context.memory.buffer_of(node));
  }
  std::set<int> written;
  for (const PlannedLaunch& launch : launches) {
    for (const Job& job : launch.jobs) {
      if (const auto* scheduled = std::get_if<ScheduledGroup>(&job)) verify_phases(*scheduled->group);
      const Traffic own = traffic_of(context, {job});
      for (const int buffer : own.reads) {
        if (placed.contains(buffer) && own.writes.contains(buffer)) continue;
        const Buffer& read = context.memory[buffer];
        const bool is_empty = std::ranges::count(read.shape, Dim(0)) > 0;
        ensure(read.kind != BufferKind::workspace || is_empty || written.contains(buffer),
               "a launch reads workspace that no earlier one has written");
      }
    }
    written.merge(traffic_of(context, launch.jobs).writes);
  }
}

}  // namespace kerf::codegen
