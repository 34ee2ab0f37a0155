#include "codegen/schedule/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/families/row/row_limits.hpp"
#include "codegen/families/select/selection.hpp"
#include "codegen/families/tile/tile_layout.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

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

/// The length of a thread's runs in a row, whose scans have `scanned` words of state.
int run_length(const Group& group, const Layout& layout, std::int64_t scanned) {
  const std::int64_t longest = longest_row(group);
  if (longest <= 4) return static_cast<int>(longest);
  std::int64_t width = layout.elements;
  for (const Stage& stage : group.stages) {
    if (!layout.shrinks || range_of(stage.extents.length).high == longest)
      width = std::gcd(width, known_divisor(stage.extents.length));
  }
  // Without vectors, single elements coalesce best. A scan still wants runs, which save it shuffles.
  return static_cast<int>(width == layout.elements ? width
                                                   : std::max(width, std::min<std::int64_t>(2 * scanned, 4)));
}

/// The threads that share a row, of which none should hold more than `most_runs`.
int team_size(const Context& context, const Group& group, int elements, int most_runs) {
  const std::int64_t vectors = divide_up(longest_row(group), elements);
  const std::int64_t winners = most_winners(group);
  // Eight lanes of vectors fill a cache line.
  const std::int64_t least = std::max<std::int64_t>(32 / std::min(elements, 4), selection_threads(group));
  int team = power_at_least(std::max(divide_up(vectors, most_runs), std::min(vectors, least)));
  // Few rows spread over more threads, though a selection's many barriers soon undo the gain.
  const std::int64_t rows =
      context.request.batch_invariant ? saturating_threads : context.request.typical(group.extents.rows);
  while (team < vectors && rows * team < saturating_threads / 2 && team < (winners > 0 ? 256 : 512))
    team *= 2;
  return std::min(team, winners > 256 ? 1024 : 512);
}

Layout row_layout(const Context& context, const Group& group, const Demand& demand, bool is_alone) {
  const bool selects = most_winners(group) > 0;
  Layout layout{.elements = demand.full_width(),
                .shrinks = selects && !shares_slots_across_lengths(context.pool, group)};
  const std::int64_t scanned =
      demand.state(layout, [](const Batch& batch) { return batch.kind == BatchKind::scan; });
  layout.elements = run_length(group, layout, scanned);
  const std::int64_t vectors = divide_up(longest_row(group), layout.elements);

  // Elements of 16 bits share their registers, unless a scan widens them all. A selection does so too,
  // but gains more from a team of fewer warps.
  const bool holds_more = layout.elements == 8 && scanned == 0;
  const int runs = std::max(demand.slots_within(holds_more ? 64 : 32, layout) / layout.elements, 2);
  // A quarter more is allowed, since a row just past a power of two would leave twice the team half idle.
  layout.team =
      team_size(context, group, layout.elements, std::min(runs + runs / 4, max_slots / layout.elements));

  // Small blocks of one vector to a thread would end sooner than the GPU can start the next. Groups that
  // could share a launch keep to one size.
  const bool is_brief = is_alone && !selects && vectors <= layout.team &&
                        range_of(group.extents.rows).high >= 2 * saturating_threads / layout.team;
  // The warps of a selection meet at barriers whose number depends on their row.
  layout.threads =
      selects && layout.team > warp_size ? layout.team : std::max(layout.team, is_brief ? 256 : 128);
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

}  // namespace

Layout Layout::along(const Dim& length) const {
  if (!shrinks) return *this;
  const std::int64_t needed = divide_up(std::max<std::int64_t>(range_of(length).high, 1), team);
  Layout own = *this;
  own.elements = std::min(elements, power_at_least(needed));
  own.runs = static_cast<int>(divide_up(needed, own.elements));
  return own;
}

Layout choose_layout(const Context& context, const Group& group, bool is_alone) {
  const Demand demand(context, group);
  if (group.family == Family::row)
    return group.is_wide() ? column_layout(group, demand) : row_layout(context, group, demand, is_alone);
  return tile_layout(context, group, demand);
}

bool loads_for_stores_late(const Group& group) {
  return group.family == Family::tile && !group.is_wide() && !group.stages.empty();
}

int channels_held(const Group& group, const Layout& layout, const Dim& channels) {
  return group.is_wide() ? layout.channels : std::max(static_cast<int>(known(channels.constant())), 1);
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
