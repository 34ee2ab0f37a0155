#include "codegen/families/row/row_family.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/families/row/lean_rows.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "codegen/families/select/selection.hpp"
#include "codegen/ir/kept_values.hpp"
#include "codegen/schedule/cost.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A team shares each column. Its lanes lie across a cache line of channels, or as much of one as leaves the
/// block enough threads.
Layout shared_columns(const Context& context, const Group& group, const Demand& demand, int channels) {
  constexpr int most_threads = 512;
  const std::int64_t longest = longest_row(group);
  Layout layout{.channels = channels};
  // The heads of a run are the bits of one word.
  const int slots = std::min(demand.slots_within(context.request.policy().row.column_registers, layout), 32);
  layout.team = std::min(power_at_least(divide_up(longest, slots)), most_threads / 2);
  const std::int64_t bytes = channels * std::max<std::int64_t>(demand.widest_element(), 1);
  layout.channel_lanes =
      std::min({power_at_most(cache_line_bytes / bytes), warp_size, most_threads / layout.team});
  layout.threads = std::max(layout.team_threads(), 128);
  layout.elements = static_cast<int>(divide_up(longest, layout.team));
  return layout;
}

bool spills(const Demand& demand, const Layout& layout) {
  return demand.registers(layout) * layout.threads > 32 << 10;
}

/// Whether a team holds columns that it could as well stream, and memory decides their time.
bool only_streams(const Group& group, const Layout& layout) {
  const auto is_slow_for_each = [](const Expr* x) {
    return instructions_of(x) > 1 && !nodes_read({x}).empty();
  };
  const auto is_light = [&](const Stage& stage) {
    return std::ranges::none_of(post_order(stage.operands), is_slow_for_each);
  };
  return group.is_wide() && layout.team > 1 && !group.reads_totals() && !group.has_scan() &&
         std::ranges::all_of(group.stages, is_light);
}

/// What one element costs beside its arithmetic, in bytes of a copy.
double column_cost(const Context& context, const Group& group, const Demand& demand, const Layout& layout) {
  const Target& target = *context.request.target;
  const auto read = static_cast<double>(demand.bytes_read(layout)) / layout.channels;
  const auto widest = static_cast<double>(std::max<std::int64_t>(demand.widest_element(), 1));
  const double bytes = read + (group.stores_elements() ? widest : 0);
  const double accesses = context.request.policy().row.access_instructions * bytes / widest / layout.channels;
  return bytes * slice_slowness(context, group, layout) * (spills(demand, layout) ? 3 : 1) +
         (accesses + exchange_instructions(context, group, layout)) * target.bandwidth /
             target.instruction_rate;
}

/// A thread holds whole columns if they are short. Of longer ones it holds either long runs, which spare it
/// exchanges, or many channels, which spare it loads.
Layout column_layout(const Context& context, const Group& group, const Demand& demand) {
  Layout layout{.elements = static_cast<int>(longest_row(group)), .channels = demand.channel_width()};
  if (longest_row(group) <= max_column_length) {
    const std::int64_t registers = context.request.policy().row.column_registers;
    while (layout.channels > 1 && demand.slots_within(registers, layout) < layout.elements)
      layout.channels /= 2;
    return layout;
  }
  std::vector<Layout> all;
  for (int channels = layout.channels; channels > 0; channels /= 2)
    all.push_back(shared_columns(context, group, demand, channels));
  return std::ranges::min(all, {},
                          [&](const Layout& one) { return column_cost(context, group, demand, one); });
}

/// Whether a team has one row, and no stage that takes it in parts.
bool takes_whole_rows(const Group& group) { return longest_subrow(group) == 0 && !group.teams; }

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
int team_size(const Context& context, const Group& group, std::int64_t vectors, int elements, int most_runs) {
  const std::int64_t winners = most_winners(group);
  // Eight lanes of vectors fill a cache line. Single elements need more lanes for that, but only where they
  // are stored, and a short row would leave those lanes little to do but shuffle.
  const int coalescing = group.stores_elements() ? 32 / std::min(elements, 4) : 8;
  const int share = group.stores_elements() ? 4 : elements > 1 ? 16 : 8;
  const std::int64_t lanes = std::clamp(power_at_most(vectors * elements / share), 2, coalescing);
  // Teams that shared a warp would meet in the banks of their row buffers.
  const std::int64_t least =
      std::max({winners > 0 ? std::max<std::int64_t>(32 / std::min(elements, 4), selection_threads(group))
                : row_buffer_bytes(group) > 0 ? warp_size
                                              : lanes,
                longest_subrow(group) / elements});
  int team = power_at_least(std::max(divide_up(vectors, most_runs), std::min(vectors, least)));
  // Few rows spread over more threads, though a selection's many barriers soon undo the gain.
  const std::int64_t rows = planned_rows(context.request, group);
  while (team < vectors && rows * team < saturating_threads / 2 && team < (winners > 0 ? 256 : 512))
    team *= 2;
  return std::min(team, winners > 256 ? 1024 : 512);
}

/// Lanes lie across a sector's worth of rows, as they lie across the channels of a wide group.
Layout crossed_layout(const Context& context, const Group& group, const Demand& demand) {
  Layout layout{
      .channel_lanes = power_at_most(sector_bytes / std::max<std::int64_t>(demand.widest_element(), 2)),
      .elements = demand.full_width()};
  layout.elements = run_length(group, layout, 0);
  const std::int64_t vectors = divide_up(longest_row(group), layout.elements);
  const int runs =
      std::max(demand.slots_within(context.request.policy().row.registers, layout) / layout.elements, 1);
  layout.team = std::min(power_at_least(divide_up(vectors, runs)), 512 / layout.channel_lanes);
  layout.threads = std::max(layout.team_threads(), 128);
  layout.runs = static_cast<int>(divide_up(vectors, layout.team));
  return layout;
}

Layout row_layout(const Context& context, const Group& group, const Demand& demand, bool is_alone) {
  const bool selects = most_winners(group) > 0;
  const auto is_shorter = [&](const GroupStore& store) {
    return !store.per_total_of && range_of(store.extents.length).high <= longest_row(group) / 2;
  };
  const std::int64_t subrow = longest_subrow(group);
  Layout layout{.elements = demand.full_width(),
                .shrinks = (selects || std::ranges::any_of(group.stores, is_shorter)) && subrow == 0 &&
                           !shares_slots_across_lengths(context.pool, group)};
  const std::int64_t scanned = demand.scan_state(layout);
  layout.peels = should_peel(context.request, group, layout.elements);
  if (!layout.peels) layout.elements = run_length(group, layout, scanned);
  layout.elements = std::max(layout.elements, static_cast<int>(subrow / warp_size));
  const std::int64_t longest = longest_row(group) + (layout.peels ? layout.elements - 1 : 0);
  const std::int64_t vectors = divide_up(longest, layout.elements);
  const Policy::Row& policy = context.request.policy().row;

  // More registers pay for a selection, whose 16-bit elements share them, for a scan that would have few
  // elements for its shuffles, and for a row that would take the largest team.
  const int usual_slots = demand.slots_within(policy.registers, layout);
  const bool holds_more = (selects && layout.elements == 8 && scanned == 0) ||
                          (scanned > 0 && usual_slots < 16) ||
                          (!selects && longest > std::int64_t{256} * usual_slots * 5 / 4);
  const int slots = holds_more ? demand.slots_within(2 * policy.registers, layout) : usual_slots;
  const int runs =
      group.teams ? std::max(policy.summed_slots / layout.elements, 1) : std::max(slots / layout.elements, 2);
  // A quarter more is allowed, since a row just past a power of two would leave twice the team half idle.
  layout.team = team_size(context, group, vectors, layout.elements,
                          std::min(runs + runs / 4, max_slots / layout.elements));
  layout.runs = static_cast<int>(divide_up(vectors, layout.team));
  if (takes_whole_rows(group) && !selects && !layout.shrinks && !layout.peels && group.extents.channels == 1)
    layout = leanest_layout(context, group, demand, layout);

  // Small blocks of one vector to a thread would end sooner than the GPU can start the next. Groups that
  // could share a launch keep to one size.
  const bool is_brief = is_alone && !selects && layout.runs == 1 &&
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
  layout.runs = static_cast<int>(divide_up(longest, std::int64_t{layout.team} * layout.elements));
  layout.loads_ahead = group.teams.has_value();
  // Left alone, the compiler may take the registers of a whole SM for one large block, or spend them on the
  // ends of a peeled row.
  if ((layout.threads == 512 || layout.peels) && !selects &&
      demand.registers(layout) <= policy.registers * 3 / 2)
    layout.resident_blocks = policy.resident_threads / layout.threads;
  if (group.teams) layout.resident_blocks = 512 / layout.threads;
  return layout;
}

class RowFamily final : public Family {
 public:
  RowFamily() : Family({.name = "row", .owns_rows = true, .keeps_rows = true, .sums_columns = true}) {}

  Fit fit(const Request& request, const Node& node, const Extents& extents) const override {
    if (node.op == Op::least) return Fit::best;
    if (node.is_ragged() || request.tiles_only) return Fit::none;
    // The longest rows fit only if few tensors are read beside each other.
    if (fits_row_family(extents))
      return range_of(extents.length).high <= max_row_elements / 2 ? Fit::best : Fit::possible;
    const bool is_wide = !is_narrow(extents.channels);
    return is_wide && range_of(extents.length).high <= max_shared_column_length ? Fit::possible : Fit::none;
  }

  bool reduces_subrows(const Group& group, const Node& node) const override {
    return !group.teams && is_subrow_of(group.extents, node);
  }

  bool shares_results(const Group& group) const override { return !group.is_wide(); }

  Layout layout(const Context& context, const Group& group, bool is_alone) const override {
    const Demand demand(context, group);
    if (group.is_wide()) return column_layout(context, group, demand);
    return takes_whole_rows(group) && row_buffer_bytes(group) == 0 &&
                   longest_row(group) <= max_crossed_length && demand.crosses_rows()
               ? crossed_layout(context, group, demand)
               : row_layout(context, group, demand, is_alone);
  }

  double seconds(const Context& context, const ScheduledGroup& scheduled, double bytes) const override {
    const Group& group = *scheduled.group;
    const Layout& layout = scheduled.layout;
    const Request& request = context.request;
    const std::int64_t teams = request.typical(
        group.extents.rows * (group.is_wide() ? group.extents.channels / layout.channels : 1));
    const double unused = slots_per_position(request, layout, group.extents.length);
    const bool is_needless = teams * layout.team > saturating_threads && only_streams(group, layout);
    const double slowness = (is_needless ? request.policy().slowness_if_read_once : 1) *
                            std::max(unused / 2, 1.0) * slice_slowness(context, group, layout) *
                            (spills(Demand(context, group), layout) ? 3 : 1);
    const auto slots = static_cast<double>(teams * layout.positions() * layout.channels);
    return streaming_seconds(request, bytes * slowness, divide_up(teams, layout.threads / layout.team)) +
           slots * exchange_instructions(context, group, layout) / request.target->instruction_rate;
  }

  std::vector<Routine> emit(Arguments& arguments, const ScheduledGroup& scheduled) const override {
    return {emit_row(arguments, scheduled)};
  }
};

}  // namespace

const Family& row_family() {
  static const RowFamily family;
  return family;
}

bool should_peel(const Request& request, const Group& group, int elements) {
  const Extents& extents = group.extents;
  const auto is_plain_total = [&](const Stage& stage) {
    return stage.gives_totals() && stage.extents.length == extents.length;
  };
  const auto is_as_long = [&](const GroupStore& store) {
    return store.per_total_of || store.extents.length == extents.length;
  };
  // A row's sums would then depend on its place.
  if (request.batch_invariant || extents.channels != 1 || extents.rows == 1) return false;
  return known_divisor(extents.length) % elements != 0 &&
         request.typical(extents.length) >= request.policy().row.shortest_peeled * elements &&
         (!group.family->keeps_rows || (std::ranges::all_of(group.stages, is_plain_total) &&
                                        std::ranges::all_of(group.stores, is_as_long)));
}

}  // namespace kerf::codegen
