#include "codegen/families/tile/tile_layout.hpp"

#include <algorithm>

#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The shared memory for the segment ids of a tile holds this many.
constexpr int max_positions_with_ids = 4096;

/// Each warp and channel lane has a state in shared memory.
constexpr std::int64_t max_wide_state_words = 32;

const Policy::Tile& tile_policy(const Context& context) { return context.request.policy().tile; }

bool stores_a_scan(const Group& group) { return !group.stages.empty() && group.stores_elements(); }

/// Whether a scan's carries would take over 1% of the bytes that it reads, which a longer tile would mend.
/// A scan by ids leaves a fifth of that to the reduction that checks them.
bool is_too_short(const Context& context, const Group& group, const Demand& demand, const Layout& layout) {
  if (context.request.small_tiles || ((group.is_wide() || group.descriptor) && !stores_a_scan(group)) ||
      layout.positions() >= max_positions_with_ids)
    return false;
  // A word takes 8 bytes with its flags, and the upper levels add to that.
  const std::int64_t tree_bytes = 8 * demand.state(layout) * layout.fan_out;
  const std::int64_t bytes_read = demand.bytes_read(layout) * layout.positions() * (layout.fan_out - 1);
  return bytes_read > 0 && (!stores_a_scan(group) ? 500 : group.key ? 125 : 100) * tree_bytes > bytes_read;
}

/// How a wide tile's channels are dealt to the lanes of a warp.
Layout across_channels(const Context& context, const Group& group, const Demand& demand) {
  const std::int64_t channels = context.request.typical(group.extents.channels);
  Layout layout{.channels = demand.channel_width()};
  if (layout.channels == 1) {
    layout.channels = 4;
    layout.channels_adjoin = false;
  }
  // The cache makes up for loads that take part of a sector, but not for stores. So a warp stores whole
  // rows where they are short, and wide slices where unaligned ones share the sectors at their edges.
  const bool scans = stores_a_scan(group);
  const int lanes = scans && !layout.channels_adjoin ? 16 : 8;
  // A thread moves at least a word, where two narrow channels are neighbours.
  const int fewest = layout.channels_adjoin && demand.widest_element() <= 2 ? 2 : 1;
  const int most = scans ? std::clamp(power_at_least(channels) / lanes, fewest, 4) : layout.channels;
  while (layout.channels > 1 && (layout.channels > most || demand.slots_within(64, layout) < 4 ||
                                 demand.state(layout) > max_wide_state_words))
    layout.channels /= 2;
  layout.channel_lanes = std::min(power_at_least(divide_up(channels, layout.channels)), lanes);
  const bool is_heavy = demand.state(layout) > max_wide_state_words;
  layout.threads = context.request.small_tiles ? 64 : tile_policy(context).wide_threads / (is_heavy ? 2 : 1);
  return layout;
}

/// Few lanes of a wide tile lie along the axis. To keep the carry tree shallow, each reads several nodes of
/// it, if they are small.
int wide_fan_out(const Context& context, const Group& group, const Demand& demand, const Layout& layout) {
  const int lanes = layout.lanes();
  if (context.request.small_tiles) return std::min(2 * lanes, warp_size);
  const std::int64_t words = demand.state(layout);
  if (!stores_a_scan(group) || words > 4) return lanes;
  return std::max(lanes, words > 2 ? 8 : 16);
}

/// A tile that only reduces keeps nothing, so it can be as long as its segment ids allow.
Layout streaming(Layout layout, const Context& context, const Group& group, const Demand& demand) {
  layout.streams = true;
  layout.elements = std::min(layout.elements, 4);
  if (demand.state(layout) <= 8) layout.resident_blocks = 1024 / layout.threads;
  const std::int64_t threads =
      context.request.typical(group.extents.rows * group.extents.length * group.extents.channels) /
      layout.channels / layout.elements;
  layout.runs = context.request.small_tiles
                    ? 2
                    : power_at_most(std::min<std::int64_t>({max_slots / layout.elements,
                                                            max_positions_with_ids / layout.positions(),
                                                            threads / saturating_threads}));
  return layout;
}

/// Completes a wide layout whose threads and slice are chosen.
Layout along_axis(Layout layout, const Context& context, const Group& group, const Demand& demand) {
  const bool is_small = context.request.small_tiles;
  layout.team = layout.threads / layout.channel_lanes;
  layout.fan_out = wide_fan_out(context, group, demand, layout);

  const int slots = std::min(demand.slots_within(tile_policy(context).wide_registers, layout),
                             max_positions_with_ids / layout.team);
  // Lanes that store less than a sector between them should lie close together.
  const std::int64_t width =
      std::min<std::int64_t>(layout.slice_width(), context.request.typical(group.extents.channels));
  const bool is_thin = group.stores_elements() && width < 2 * demand.full_width();
  const int thin_run = std::max(std::max(demand.full_width(), 4) / layout.channels, 2);
  layout.elements = is_small ? 2 : std::min(slots, is_thin ? thin_run : long_run);
  if (group.stores_elements()) layout.runs = is_small ? 2 : slots / layout.elements;
  return layout;
}

Layout wide_layout(const Context& context, const Group& group, const Demand& demand) {
  Layout layout = along_axis(across_channels(context, group, demand), context, group, demand);
  while (is_too_short(context, group, demand, layout)) {
    // A narrower slice shares more sectors, so more threads come first. Vectors are the last to go.
    if (layout.threads < tile_policy(context).most_threads && demand.state(layout) <= max_wide_state_words) {
      layout.threads *= 2;
    } else if (layout.channels > 1 && (!layout.channels_adjoin || layout.channel_lanes == 1)) {
      layout.channels /= 2;
    } else if (layout.channel_lanes > 1) {
      layout.channel_lanes /= 2;
    } else {
      break;
    }
    layout = along_axis(layout, context, group, demand);
  }

  const std::vector<Batch> batches = make_batches(group);
  if (batches.size() == 1 && batches[0].kind == BatchKind::walk && !group.stores_elements() && !group.key)
    return streaming(layout, context, group, demand);
  if (demand.registers(layout) >= 64)
    layout.resident_blocks = tile_policy(context).resident_threads / layout.threads;
  return layout;
}

/// A long run of narrow elements fits a sector, and storing that in halves costs less than regrouping it.
/// But such stores delay the carries, so segments must be too short to wait for many.
bool stores_long_runs(const Context& context, const Group& group, const Demand& demand,
                      const Layout& layout) {
  if (!stores_a_scan(group) || !is_counted(group.form) || demand.widest_element() > 2) return false;
  return layout.elements == 8 && layout.slots() >= long_run &&
         context.request.typical(group.extents.length) / layout.positions() <=
             context.request.typical(group.segment_count);
}

/// With one run of narrow elements to a thread, a tile reads too few bytes for its search and its carries.
bool is_underfed(const Context& context, const Group& group, const Demand& demand, const Layout& layout) {
  return !group.stores_elements() && is_counted(group.form) && demand.widest_element() <= 2 &&
         layout.runs == 1 &&
         context.request.typical(group.extents.length) / layout.slots() >= saturating_threads;
}

Layout narrow_layout(const Context& context, const Group& group, const Demand& demand) {
  if (context.request.small_tiles) return {.threads = 64, .team = 64, .elements = 4};
  const Policy::Tile& policy = tile_policy(context);
  Layout layout{
      .threads = policy.threads, .team = policy.threads, .elements = std::max(demand.full_width(), 4)};
  const Dim positions = group.extents.rows * group.extents.length;
  const std::int64_t typical = context.request.typical(positions);
  // Short segments keep a tile busy with their heads, which smaller tiles overlap better. A tile of narrow
  // elements is small enough.
  const bool is_short = is_counted(group.form) && layout.elements == 4 &&
                        typical < policy.short_segment * context.request.typical(group.segment_count);
  int slots = demand.slots_within(
      is_short && !needs_segment_ids(context.pool, group) ? policy.registers_if_short : policy.registers,
      layout);
  if (needs_segment_ids(context.pool, group))
    slots = std::min(slots, max_positions_with_ids / layout.threads);
  // Long runs save shuffles. Only stores need them short, since the cache makes up for scattered loads.
  if (!group.stores_elements() && is_counted(group.form)) layout.elements = 8;
  layout.elements = std::min(layout.elements, std::max(slots, 2));
  layout.runs = std::max(slots / layout.elements, 1);
  // One tile needs no carry at all. Failing that, a small job needs enough tiles to spread out.
  const std::int64_t most = range_of(positions).high;
  const bool is_one_tile = most <= layout.positions();
  const auto is_too_large = [&] {
    if (is_one_tile) return 2 * most <= layout.positions();
    if (group.stages.empty()) return typical / layout.slots() < policy.lookup_threads;
    Layout half = layout;
    half.runs /= 2;
    if (is_too_short(context, group, demand, half)) return false;
    // A search for segments takes so long that a last wave which is half empty would show. That of
    // packed_info costs each tile so many instructions that halving pays later.
    const bool searches = is_counted(group.form) && layout.slots() > 16;
    const int waves = group.form == SegmentForm::packed_info ? 1 : 2;
    return layout.runs > 2 &&
           typical / layout.slots() < (searches ? waves * saturating_threads : saturating_threads / 4);
  };
  while (layout.runs > 1 && is_too_large()) layout.runs /= 2;
  while (!is_one_tile && layout.threads < policy.most_threads && is_too_short(context, group, demand, layout))
    layout.team = layout.threads *= 2;
  while (!is_one_tile && stores_a_scan(group) && is_too_short(context, group, demand, layout))
    layout.runs *= 2;
  if (is_underfed(context, group, demand, layout)) layout.team = layout.threads *= 2;
  if (stores_long_runs(context, group, demand, layout)) {
    layout.runs = layout.slots() / long_run;
    layout.elements = long_run;
  }
  // Left alone, the compiler may spend so many registers that too few tiles cover each other's waits.
  if (demand.registers(layout) >= 64)
    layout.resident_blocks =
        (group.stages.size() == 1 ? policy.resident_threads_of_one_stage : policy.resident_threads) /
        layout.threads;
  return layout;
}

}  // namespace

bool only_counts(const Group& group) {
  const auto is_scan = [](const Stage& stage) { return stage.node->op == Op::scan; };
  const auto scatters = [](const GroupStore& placed) { return placed.store.mode == StoreMode::scatter; };
  if (group.descriptor || group.extents.rows != 1 || std::ranges::count_if(group.stages, is_scan) != 1 ||
      std::ranges::none_of(group.stores, scatters))
    return false;
  const Stage& scan = *std::ranges::find_if(group.stages, is_scan);
  const Node& counted = *scan.node->values()[0];
  return scan.node->collective.kind == MonoidKind::sum && !scan.node->collective.reverse &&
         scan.extents.channels == 1 && is_integer(counted.dtype) && counted.is(Function::convert) &&
         counted.operands[0]->dtype == boolean;
}

Layout tile_layout(const Context& context, const Group& group, const Demand& demand) {
  if (group.is_wide()) return wide_layout(context, group, demand);
  Layout layout = narrow_layout(context, group, demand);
  if (only_counts(group)) {
    layout.runs = std::min(layout.slots(), tile_policy(context).counted_slots);
    layout.elements = 1;
    if (layout.runs == tile_policy(context).counted_slots) layout.team = layout.threads *= 2;
    layout.resident_blocks = tile_policy(context).resident_counting_threads / layout.threads;
  }
  return layout;
}

}  // namespace kerf::codegen
