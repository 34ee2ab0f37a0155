#include "codegen/schedule/draft.hpp"

#include "codegen/families/family.hpp"
#include "codegen/schedule/cost.hpp"
#include "codegen/schedule/updates.hpp"

namespace kerf::codegen {
namespace {

/// All trials together fuse at most this many nodes, so that a huge graph is still planned quickly.
constexpr std::size_t max_nodes_tried = 20'000;

}  // namespace

Draft::Draft(dsl::GraphRef simplified, Request asked, const Plan& plan, FamilyChoices given)
    : graph(std::move(simplified)),
      request(std::move(asked)),
      memory(*graph, plan),
      context{*graph, request, pool, memory},
      choices(std::move(given)),
      fusion(fuse(context, choices)) {
  order_updates(context, fusion);
  launches = plan_launches(context, fusion);
}

Guard Draft::conditions() const {
  Guard all;
  for (const PlannedLaunch& launch : launches) {
    for (const Job& job : launch.jobs) {
      if (const auto* scheduled = std::get_if<ScheduledGroup>(&job))
        add_condition(all, scheduled->group->family->enough_rows(context, *scheduled));
    }
  }
  return all;
}

std::unique_ptr<Draft> cheapest_draft(const dsl::GraphRef& simplified, const Request& request,
                                      const Plan& plan, bool may_need_rows) {
  auto best = std::make_unique<Draft>(simplified, request, plan, FamilyChoices(may_need_rows));
  if (best->choices.open.empty()) return best;
  double least = seconds_of(best->context, best->launches);
  std::size_t trials_left = max_nodes_tried / simplified->size();
  for (std::size_t axis = 0; axis < best->choices.open.size(); ++axis) {
    const FamilyChoices::Choice first = best->choices.open[axis];
    for (const Family* family : first.candidates) {
      if (family == first.taken || trials_left == 0) continue;
      --trials_left;
      FamilyChoices choices = best->choices;
      choices.open[axis].taken = family;
      auto trial = std::make_unique<Draft>(simplified, request, plan, std::move(choices));
      const double seconds = seconds_of(trial->context, trial->launches);
      if (seconds >= least) continue;
      least = seconds;
      best = std::move(trial);
    }
  }
  return best;
}

}  // namespace kerf::codegen
