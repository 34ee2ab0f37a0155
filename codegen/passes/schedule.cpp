#include "codegen/passes/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/passes/demand.hpp"
#include "codegen/passes/row_limits.hpp"
#include "codegen/passes/selection.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The shared memory for the segment ids of a tile holds this many.
constexpr int max_positions_with_ids = 4096;

/// Each warp and channel lane has a state in shared memory.
constexpr std::int64_t max_wide_state_words = 32;

std::int64_t words_of(DType type) { return size_of(type) == 8 ? 2 : 1; }

Layout column_layout(const Group& group, const Demand& demand) {
  Layout layout{.elements = static_cast<int>(longest_row(group)), .channels = demand.channel_width()};
  while (layout.channels > 1 && demand.slots_within(64, layout) < layout.elements) layout.channels /= 2;
  return layout;
}

/// Whether a scan's result is taken from registers by a stage or store of another length.
bool shares_slots_across_lengths(const ExprPool& pool, const Group& group) {
  const auto crosses = [](const Exprs& roots, const Extents& own) {
    return std::ranges::any_of(post_order(roots), [&](const Expr* x) {
      const Node* scan = x->kind == ExprKind::held ? x->node->operands[0] : nullptr;
      return scan && scan->op == Op::scan && scan->shape[scan->axis] != own.length;
    });
  };
  return std::ranges::any_of(group.stages,
                             [&](const Stage& stage) { return crosses(stage.operands, stage.extents); }) ||
         std::ranges::any_of(group.stores, [&](const GroupStore& placed) {
           return crosses(roots_of(pool, placed.store), placed.extents);
         });
}

Layout row_layout(const Context& context, const Group& group, const Demand& demand) {
  const std::int64_t longest = longest_row(group);
  const std::int64_t winners = most_winners(group);
  Layout layout{.elements = demand.full_width(),
                .shrinks = winners > 0 && !shares_slots_across_lengths(context.pool, group)};
  std::int64_t multiple = 0;
  for (const Stage& stage : group.stages) {
    if (!layout.shrinks || range_of(stage.extents.length).high == longest)
      multiple = std::gcd(multiple, known_divisor(stage.extents.length));
  }
  // Without vectors, single elements coalesce best. A scan still wants runs, which save it shuffles.
  const std::int64_t scanned = demand.state(layout, [](const Batch& batch) { return batch.kind == BatchKind::scan; });
  if (multiple % layout.elements != 0)
    layout.elements = std::max(static_cast<int>(std::gcd(multiple, layout.elements)), power_at_most(std::min<std::int64_t>(2 * scanned, 4)));
  if (longest <= 4) layout.elements = static_cast<int>(longest);

  const std::int64_t vectors = divide_up(longest, layout.elements);
  // Elements of 16 bits share their registers, unless a scan or selection widens them all.
  const bool stays_packed = layout.elements == 8 && scanned == 0 && winners == 0;
  int most_runs = std::max(demand.slots_within(stays_packed ? 64 : 32, layout) / layout.elements, 2);
  // A row just past a power of two would leave twice the team half idle.
  most_runs = std::min(most_runs + most_runs / 4, max_slots / layout.elements);
  // Eight lanes of vectors fill a cache line.
  layout.team = std::max(power_at_least(divide_up(vectors, most_runs)),
                         std::min(power_at_least(vectors), 32 / std::min(layout.elements, 4)));
  // A selection finds its bound fastest with two threads for each winner.
  layout.team = std::max(layout.team, power_at_least(std::min(2 * winners, vectors)));
  const std::int64_t rows = context.request.typical(group.extents.rows);
  // Few rows spread over more threads. A selection's many barriers soon undo the gain.
  const int widest = winners > 0 ? 256 : 512;
  while (layout.team < vectors && rows * layout.team < saturating_threads / 2 && layout.team < widest)
    layout.team *= 2;
  layout.team = std::min(layout.team, winners > 256 ? 1024 : 512);
  // The warps of a selection meet at barriers whose number depends on their row.
  layout.threads = winners > 0 && layout.team > warp_size ? layout.team : std::max(layout.team, 128);
  // Blocks that load little would end sooner than the GPU can start the next.
  const std::int64_t most_rows = range_of(group.extents.rows).high;
  if (winners == 0 && vectors <= layout.team && most_rows >= 2 * saturating_threads / layout.team)
    layout.threads = std::max(layout.threads, 256);
  while (row_buffer_bytes(group) * (layout.threads / layout.team) > max_row_buffer_bytes) {
    if (layout.threads > warp_size) {
      layout.threads /= 2;
    } else {
      layout.team *= 2;
    }
  }
  layout.runs = static_cast<int>(divide_up(vectors, layout.team));
  return layout;
}

bool stores_elements(const Group& group) {
  return std::ranges::any_of(group.stores, [](const GroupStore& store) { return !store.per_total_of; });
}

Layout wide_tile_layout(const Context& context, const Group& group, const Demand& demand) {
  const std::int64_t channels = context.request.typical(group.extents.channels);
  Layout layout{.threads = context.request.small_tiles ? 64 : 256, .channels = demand.channel_width()};
  if (layout.channels == 1) {
    layout.channels = 4;
    layout.channels_adjoin = false;
  }
  while (layout.channels > 1 &&
         (demand.slots_within(64, layout) < 4 ||
          demand.state(layout, [](const Batch&) { return true; }) > max_wide_state_words))
    layout.channels /= 2;
  layout.channel_lanes = std::min(power_at_least(divide_up(channels, layout.channels)), 8);
  layout.team = layout.threads / layout.channel_lanes;
  layout.elements = context.request.small_tiles ? 2 : std::min(demand.slots_within(72, layout), 16);
  // A tile that only reduces keeps nothing, so it can be as long as its segment ids allow.
  const std::vector<Batch> batches = make_batches(group);
  layout.streams =
      batches.size() == 1 && batches[0].kind == BatchKind::walk && !stores_elements(group) && !group.key;
  if (layout.streams) {
    layout.elements = std::min(layout.elements, 4);
    const std::int64_t threads =
        context.request.typical(group.extents.rows * group.extents.length * group.extents.channels) /
        layout.channels / layout.elements;
    layout.runs = context.request.small_tiles
                      ? 2
                      : power_at_most(std::min<std::int64_t>({max_slots / layout.elements,
                                                              max_positions_with_ids / layout.positions(),
                                                              threads / saturating_threads}));
  }
  return layout;
}

Layout tile_layout(const Context& context, const Group& group, const Demand& demand) {
  if (context.request.small_tiles) return {.threads = 64, .team = 64, .elements = 4};
  Layout layout{.threads = 128, .team = 128, .elements = std::max(demand.full_width(), 4)};
  const Dim positions = group.extents.rows * group.extents.length;
  const std::int64_t typical = context.request.typical(positions);
  // Short segments keep a tile busy with their heads, which smaller tiles overlap better.
  const bool is_short =
      is_counted(group.form) && typical < 128 * context.request.typical(group.segment_count);
  int slots = demand.slots_within(is_short && !needs_segment_ids(context.pool, group) ? 40 : 64, layout);
  if (needs_segment_ids(context.pool, group))
    slots = std::min(slots, max_positions_with_ids / layout.threads);
  // Long runs save shuffles. Only stores need them short, since the cache makes up for scattered loads.
  if (!stores_elements(group) && is_counted(group.form)) layout.elements = 8;
  layout.elements = std::min(layout.elements, std::max(slots, 2));
  layout.runs = std::max(slots / layout.elements, 1);
  // One tile needs no carry at all. Failing that, a small job needs enough tiles to spread out.
  const std::int64_t most = range_of(positions).high;
  const bool is_one_tile = most <= layout.positions();
  while (layout.runs > 1 &&
         (is_one_tile ? 2 * most <= layout.positions()
                      : layout.runs > 2 && typical / layout.slots() < saturating_threads / 4)) {
    layout.runs /= 2;
  }
  return layout;
}

}  // namespace

Layout Layout::along(const Dim& length) const {
  if (!shrinks) return *this;
  const std::int64_t needed = divide_up(std::max<std::int64_t>(range_of(length).high, 1), team);
  Layout own = *this;
  own.elements = std::min(elements, power_at_least(needed));
  own.runs = static_cast<int>(divide_up(needed, own.elements));
  return own;
}

Layout choose_layout(const Context& context, const Group& group) {
  const Demand demand(context, group);
  if (group.family == Family::row)
    return group.is_wide() ? column_layout(group, demand) : row_layout(context, group, demand);
  return group.is_wide() ? wide_tile_layout(context, group, demand) : tile_layout(context, group, demand);
}

bool loads_for_stores_late(const Group& group) {
  return group.family == Family::tile && !group.is_wide() && !group.stages.empty();
}

int channels_held(const Group& group, const Layout& layout, const Dim& channels) {
  return group.is_wide() ? layout.channels : std::max(static_cast<int>(offset_of(channels)), 1);
}

std::int64_t state_words(const Group& group, const Layout& layout, const Batch& batch) {
  std::int64_t words = 0;
  std::int64_t alignment = 1;
  for (const Stage* stage : batch.stages) {
    for (const Node* value : stage->node->values()) {
      const std::int64_t own = words_of(value->dtype);
      words = divide_up(words, own) * own + own * channels_held(group, layout, stage->extents.channels);
      alignment = std::max(alignment, own);
    }
  }
  return divide_up(words, alignment) * alignment;
}

bool needs_segment_ids(const ExprPool& pool, const Group& group) {
  const auto is_per_segment = [](const GroupStore& store) {
    return store.per_total_of && store.per_total_of->is_ragged();
  };
  return std::ranges::any_of(group.stores, is_per_segment) || uses_fact(pool, group, SegmentFact::id);
}

}  // namespace kerf::codegen
