#include "codegen/schedule/launches.hpp"

#include <algorithm>
#include <map>

#include "codegen/families/family.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

struct Level {
  std::vector<ScheduledGroup> groups;
  std::vector<Summary> summaries;
  std::vector<SortStep> sort_steps;
  std::vector<Piece> pieces;
  std::string reason;
};

void add_reads(const Context& context, const Exprs& roots, Traffic& traffic) {
  for (const Node* node : nodes_read(roots)) traffic.reads.insert(context.memory.buffer_of(node));
}

void add_stores(const Context& context, const std::vector<Store>& stores, Traffic& traffic) {
  add_reads(context, roots_of(context.pool, stores), traffic);
  for (const Store& store : stores) {
    if (store.mode != StoreMode::report) traffic.writes.insert(store.buffer);
    if (is_scatter(store.mode)) traffic.reads.insert(store.buffer);
  }
}

void add_buffers(std::set<int>& all, const std::vector<int>& buffers) {
  std::ranges::copy_if(buffers, std::inserter(all, all.end()), [](int buffer) { return buffer >= 0; });
}

void add_job(const Context& context, const Job& job, Traffic& traffic) {
  if (const auto* band = std::get_if<Band>(&job)) {
    for (const Stripe& stripe : band->stripes) add_stores(context, stripe.stores, traffic);
  } else if (const auto* summary = std::get_if<Summary>(&job)) {
    traffic.reads.insert(context.memory.buffer_of(summary->descriptor));
    traffic.writes.insert(summary->buffer);
  } else if (const auto* giants = std::get_if<GiantWalks>(&job)) {
    add_job(context, giants->scheduled, traffic);
  } else if (const auto* step = std::get_if<SortStep>(&job)) {
    add_buffers(traffic.reads, step->reads);
    add_buffers(traffic.writes, step->writes);
  } else {
    const auto& scheduled = std::get<ScheduledGroup>(job);
    const Group* group = scheduled.group;
    for (const auto& scratch : scheduled.scratch) traffic.writes.insert(scratch.buffer);
    add_reads(context, roots_of(context.pool, *group), traffic);
    for (const GroupStore& placed : group->stores) add_stores(context, {placed.store}, traffic);
    if (is_counted(group->form)) traffic.reads.insert(context.memory.buffer_of(group->descriptor));
    add_buffers(traffic.reads, {group->summary, scheduled.carry_buffer});
  }
}

Traffic traffic_of(const Context& context, const Level& level) {
  Traffic total;
  const auto add = [&](const Job& job) { add_job(context, job, total); };
  std::ranges::for_each(level.groups, add);
  std::ranges::for_each(level.summaries, add);
  std::ranges::for_each(level.sort_steps, add);
  for (const Piece& piece : level.pieces) add_stores(context, piece.stores, total);
  return total;
}

/// Gives the tile groups their carry states in one buffer, and the first level the job of clearing it.
void allocate_carries(const Context& context, std::map<int, Level>& levels) {
  Dim words = 0;
  std::vector<ScheduledGroup*> carriers;
  for (auto& [number, level] : levels) {
    for (ScheduledGroup& scheduled : level.groups) {
      scheduled.carry_offset = std::exchange(words, words + scheduled.carry_words);
      if (scheduled.carry_words != 0) carriers.push_back(&scheduled);
    }
  }
  if (carriers.empty()) return;
  const Shape shape{ceil_div(words, 2) * 2};
  const int buffer = context.memory.add_workspace("carries", i64, shape);
  for (ScheduledGroup* scheduled : carriers) scheduled->carry_buffer = buffer;
  levels[0].pieces.push_back({.extents = shape,
                              .starts = {0},
                              .stores = {{buffer, axis_symbols(shape), context.pool.literal({}, i64)}},
                              .purpose = "clearing the carry states"});
}

std::map<int, Level> sort_into_levels(const Context& context, const Fusion& fusion) {
  std::map<int, Level> levels;
  const auto level = [&](int number, const std::string& reason) -> Level& {
    if (levels[number].reason.empty()) levels[number].reason = reason;
    return levels[number];
  };
  for (const Group& group : fusion.groups) {
    if (!group.stores.empty()) level(group.level, group.reason).groups.push_back({&group, {}});
  }
  for (auto& [number, one] : levels) {
    for (ScheduledGroup& scheduled : one.groups) {
      scheduled.layout = scheduled.group->family->layout(context, *scheduled.group, one.groups.size() == 1);
      scheduled.group->family->reserve(context, scheduled);
    }
  }
  for (const MapPiece& placed : fusion.pieces)
    level(placed.level, placed.reason).pieces.push_back(placed.piece);
  for (const Summary& summary : fusion.summaries)
    level(summary.level, "it summarises a computed packed_info").summaries.push_back(summary);
  for (const SortStep& step : fusion.sort_steps)
    level(step.level, "each step of a sort or top-k needs all of the step before").sort_steps.push_back(step);
  allocate_carries(context, levels);
  return levels;
}

/// Fusion keeps a level free before each tile group, for clearing. Where nothing needed it, it goes.
std::vector<Level> merge_independent(const Context& context, std::map<int, Level> levels) {
  std::vector<Level> merged;
  std::set<int> written;
  std::set<int> read;
  for (auto& [number, level] : levels) {
    Traffic traffic = traffic_of(context, level);
    if (merged.empty() ||
        std::ranges::any_of(traffic.reads, [&](int buffer) { return written.contains(buffer); }) ||
        std::ranges::any_of(traffic.writes, [&](int buffer) { return read.contains(buffer); })) {
      merged.push_back(std::move(level));
      written.clear();
      read.clear();
    } else {
      std::ranges::move(level.groups, std::back_inserter(merged.back().groups));
      std::ranges::move(level.summaries, std::back_inserter(merged.back().summaries));
      std::ranges::move(level.sort_steps, std::back_inserter(merged.back().sort_steps));
      std::ranges::move(level.pieces, std::back_inserter(merged.back().pieces));
    }
    written.merge(traffic.writes);
    read.merge(traffic.reads);
  }
  return merged;
}

/// The slots of all stages of a tile group, which are all unrolled.
std::int64_t tile_slots(const ScheduledGroup& scheduled) {
  return !scheduled.group->family->owns_rows
             ? scheduled.layout.slots() * std::max<std::int64_t>(std::ssize(scheduled.group->stages), 1)
             : 0;
}

bool can_take(const Policy::Launch& policy, const PlannedLaunch& launch, const ScheduledGroup& scheduled) {
  std::int64_t slots = 0;
  for (const Job& job : launch.jobs) slots += tile_slots(std::get<ScheduledGroup>(job));
  const std::int64_t more = tile_slots(scheduled);
  return launch.threads == scheduled.layout.threads && launch.cluster == 1 && scheduled.layout.cluster == 1 &&
         std::ssize(launch.jobs) < policy.most_groups &&
         (slots == 0 || more == 0 || slots + more <= policy.most_tile_slots);
}

void add_giants(const Context& context, const std::vector<ScheduledGroup>& groups,
                std::vector<PlannedLaunch>& launches) {
  for (const ScheduledGroup& scheduled : groups) {
    if (!scheduled.giants) continue;
    const PlannedLaunch& last = launches.back();
    const int threads = scheduled.giants->layout.threads;
    if (!last.is_for_giants() || last.threads != threads ||
        std::ssize(last.jobs) >= context.request.policy().launch.most_groups)
      launches.push_back({threads, {}, "the launch before must first find such segments"});
    launches.back().jobs.emplace_back(GiantWalks{scheduled});
  }
}

void pack(const Context& context, Level level, std::vector<PlannedLaunch>& launches) {
  const auto first = std::ssize(launches);
  const auto start = [&](int threads) -> PlannedLaunch& {
    const bool is_first = std::ssize(launches) == first;
    return launches.emplace_back(PlannedLaunch{
        threads, {}, is_first ? level.reason : "the launch before is full, or has blocks of another size"});
  };
  for (const ScheduledGroup& scheduled : level.groups) {
    const auto same =
        std::find_if(launches.begin() + first, launches.end(), [&](const PlannedLaunch& launch) {
          return can_take(context.request.policy().launch, launch, scheduled);
        });
    PlannedLaunch& launch = same == launches.end() ? start(scheduled.layout.threads) : *same;
    launch.jobs.emplace_back(scheduled);
    launch.cluster = scheduled.layout.cluster;
  }
  for (const SortStep& step : level.sort_steps) start(step.threads).jobs.emplace_back(step);
  std::vector<Job>& jobs = (std::ssize(launches) == first ? start(map_threads) : launches.back()).jobs;
  jobs.insert(jobs.end(), level.summaries.begin(), level.summaries.end());
  for (Band& band : make_bands(context, std::move(level.pieces))) jobs.emplace_back(std::move(band));
  add_giants(context, level.groups, launches);
}

}  // namespace

Traffic traffic_of(const Context& context, const std::vector<Job>& jobs) {
  Traffic traffic;
  for (const Job& job : jobs) add_job(context, job, traffic);
  return traffic;
}

std::vector<PlannedLaunch> plan_launches(const Context& context, const Fusion& fusion) {
  std::vector<PlannedLaunch> launches;
  for (Level& level : merge_independent(context, sort_into_levels(context, fusion)))
    pack(context, std::move(level), launches);
  return launches;
}

std::optional<std::pair<PlannedLaunch, PlannedLaunch>> halve(const PlannedLaunch& launch) {
  std::pair halves{launch, launch};
  halves.second.reason = "one kernel would have too many parameters or too much code";
  const auto cut = [](auto& first, auto& second) {
    const auto middle = std::ssize(first) / 2;
    first.erase(first.begin() + middle, first.end());
    second.erase(second.begin(), second.begin() + middle);
  };
  if (launch.jobs.size() > 1) {
    cut(halves.first.jobs, halves.second.jobs);
    halves.second.cluster = 1;
    return halves;
  }
  auto* band = std::get_if<Band>(halves.first.jobs.data());
  if (!band || band->stripes.size() < 2) return std::nullopt;
  cut(band->stripes, std::get<Band>(halves.second.jobs[0]).stripes);
  return halves;
}

}  // namespace kerf::codegen
