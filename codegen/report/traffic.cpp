#include "codegen/report/traffic.hpp"

#include <bit>
#include <map>
#include <unordered_set>

namespace kerf::codegen {
namespace {

/// Elements, by buffer.
using ElementCounts = std::map<int, Dim>;

void add_to(ElementCounts& counts, int buffer, const Dim& elements) {
  Dim& sum = counts.emplace(buffer, 0).first->second;
  sum = sum + elements;
}

Dim bytes_within(const Memory& memory, const ElementCounts& counts) {
  std::vector<Dim> bytes;
  for (const auto& [buffer, elements] : counts)
    bytes.push_back(min(elements, dsl::product(memory[buffer].shape)) * size_of(memory[buffer].dtype));
  return dsl::sum_of(bytes);
}

struct JobTally {
  JobTally(const Context& context, const Job& job) {
    if (const auto* step = std::get_if<SortStep>(&job); step && step->is_rare) return;
    if (std::holds_alternative<GiantWalks>(job)) return;
    // The stages and stores of a group share their loads. The stripes of a map each have their own elements.
    const bool shares_loads = !std::holds_alternative<Band>(job);
    std::unordered_set<const Expr*> seen;
    for (const Work& work : work_of(context, job)) {
      for (const Expr* x : post_order(work.roots)) {
        if (seen.insert(x).second || !shares_loads) add_read(context, *x, work.elements);
      }
      for (const Store& store : work.stores) {
        if (store.mode != StoreMode::report) add_to(written, store.buffer, work.elements);
        if (is_scatter(store.mode))
          add_to(read, store.buffer, store.mode == StoreMode::scatter ? 0 : work.elements);
      }
    }
    if (const auto* scheduled = std::get_if<ScheduledGroup>(&job)) {
      for (const auto& scratch : scheduled->scratch) {
        if (scratch.is_rare) written.emplace(scratch.buffer, 0);
      }
    }
    // Whatever has not been counted by element counts in full.
    const Traffic traffic = traffic_of(context, {job});
    for (const int buffer : traffic.reads) read.emplace(buffer, dsl::product(context.memory[buffer].shape));
    for (const int buffer : traffic.writes)
      written.emplace(buffer, dsl::product(context.memory[buffer].shape));
  }

  void add_read(const Context& context, const Expr& x, const Dim& elements) {
    for (const Source& source : x.sources) {
      add_to(read, context.memory.buffer_of(source.node), elements);
      if (!context.pool.behind(source.indices).empty())
        gathered.insert(context.memory.buffer_of(source.node));
    }
    if (x.kind != ExprKind::search) return;
    const auto length = static_cast<std::uint64_t>(context.request.typical(dsl::product(x.node->shape)));
    add_to(read, context.memory.buffer_of(x.node), elements * std::bit_width(length));
  }

  ElementCounts read;
  ElementCounts written;
  /// The buffers that are read at places that come from data.
  std::set<int> gathered;
};

Dim elements_within(const Extents& extents) { return extents.rows * extents.length * extents.channels; }

}  // namespace

std::vector<Work> work_of(const Context& context, const Job& job) {
  std::vector<Work> all;
  if (const auto* band = std::get_if<Band>(&job)) {
    for (const Stripe& stripe : band->stripes)
      all.push_back({roots_of(context.pool, stripe.stores),
                     band->rows * stripe.width * band->channels * band->needed, stripe.stores});
  } else if (const auto* scheduled = std::get_if<ScheduledGroup>(&job)) {
    const Group& group = *scheduled->group;
    if (group.key) all.push_back({{group.key}, group.extents.length});
    for (const Stage& stage : group.stages) all.push_back({stage.operands, elements_within(stage.extents)});
    for (const GroupStore& placed : group.stores) {
      all.push_back({roots_of(context.pool, placed.store), elements_within(placed.extents), {placed.store}});
    }
  }
  return all;
}

std::pair<Dim, Dim> bytes_moved(const Context& context, const PlannedLaunch& launch) {
  std::vector<Dim> read;
  ElementCounts written;
  for (const Job& job : launch.jobs) {
    const JobTally tally(context, job);
    read.push_back(bytes_within(context.memory, tally.read));
    // Where two jobs may write one element, guards let only one do so.
    for (const auto& [buffer, elements] : tally.written) add_to(written, buffer, elements);
  }
  return {dsl::sum_of(read), bytes_within(context.memory, written)};
}

Dim least_bytes(const Context& context, const std::vector<PlannedLaunch>& launches) {
  ElementCounts read;
  ElementCounts written;
  for (const PlannedLaunch& launch : launches) {
    for (const Job& job : launch.jobs) {
      const JobTally tally(context, job);
      for (const auto& [buffer, elements] : tally.read) {
        if (context.memory[buffer].kind != BufferKind::input) continue;
        // Two jobs that gather from one table may well take the same rows.
        Dim& sum = read.emplace(buffer, 0).first->second;
        sum = tally.gathered.contains(buffer) ? max(sum, elements) : sum + elements;
      }
      for (const auto& [buffer, elements] : tally.written) {
        if (context.memory[buffer].is_callers()) add_to(written, buffer, elements);
      }
    }
  }
  return bytes_within(context.memory, read) + bytes_within(context.memory, written);
}

}  // namespace kerf::codegen
