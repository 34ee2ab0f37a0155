#include "codegen/families/loop/loop_layout.hpp"

#include <algorithm>

#include "codegen/families/loop/giants.hpp"
#include "codegen/families/loop/loop_family.hpp"
#include "codegen/families/loop/passes.hpp"
#include "codegen/families/row/row_family.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "codegen/schedule/demand.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr int threads_of_small_teams = 128;

/// How many blocks of a cluster may share a row. They cannot wait for each other's scans.
std::int64_t most_sharing_blocks(const Request& request, const Group& group) {
  const auto is_free = [](const Stage& stage) { return stage.gives_totals() && is_free_total(*stage.node); };
  return !group.descriptor && std::ranges::all_of(group.stages, is_free) ? request.target->cluster_blocks : 1;
}

/// The elements of a thread's step whose code the instruction cache holds. Along short segments, the warps of
/// an SM are in all walks at once. Along long ones, and along rows, they keep roughly in step.
int cached_elements(const Context& context, const Group& group) {
  const Policy::Loop& policy = context.request.policy().loop;
  if (!group.descriptor || usual_length(context.request, group) >= policy.long_segment) return INT32_MAX;
  return power_at_most(policy.step_instructions /
                       std::max<std::int64_t>(instructions_of_passes(context.pool, group), 1));
}

/// The slots of one step: enough bytes, within the registers that the next step's loads leave.
int step_slots(const Context& context, const Group& group, const Demand& demand, const Layout& layout) {
  const Request& request = context.request;
  const std::int64_t bytes = std::max<std::int64_t>(demand.bytes_read(layout), 2);
  const std::int64_t wanted =
      request.varied(request.policy().loop.step_bytes) * (layout.channel_lanes > 1 ? 2 : 1);
  return std::min({power_at_most(wanted / bytes), demand.slots_within(64, layout),
                   std::max(cached_elements(context, group) / layout.channels, 2)});
}

/// Teams within a warp share a block. A larger one has its own, since its warps meet at barriers.
Layout with_block(Layout layout) {
  layout.threads = layout.team_threads() > warp_size ? layout.team_threads() : threads_of_small_teams;
  return layout;
}

Layout vectors_along_axis(const Context& context, const Group& group, const Demand& demand) {
  Layout layout{.elements = demand.full_width()};
  layout.runs = std::max(step_slots(context, group, demand, layout) / layout.elements, 1);
  layout.peels =
      group.descriptor ? layout.elements > 1 : should_peel(context.request, group, layout.elements);
  return layout;
}

Layout narrow_loop(const Context& context, const Group& group, const Demand& demand) {
  const Policy::Loop& policy = context.request.policy().loop;
  const std::int64_t length = usual_length(context.request, group);
  Layout layout = vectors_along_axis(context, group, demand);
  if (group.descriptor && length < std::int64_t{16} * warp_size) {
    // Segments start anywhere, and most of their vectors would be cut. Their lengths vary too, and the teams
    // of a warp wait for the longest, so steps are short.
    layout = {.team = std::clamp(power_at_most(length / policy.segment_share), 2, policy.most_segment_lanes),
              .runs = std::min(4, demand.slots_within(32, layout))};
    return with_block(layout);
  }
  // A row should take a few steps, so that the last, which is partly idle, matters little.
  const std::int64_t steps = context.request.is_guess(group.extents.length) || group.descriptor ? 4 : 2;
  const int least = std::min(8, power_at_most(length / layout.elements));
  while (layout.runs > 1 && length / steps < std::int64_t{warp_size} * layout.slots()) layout.runs /= 2;
  layout.team = std::clamp(power_at_most(length / steps / layout.slots()), least, policy.most_threads);
  layout.loads_ahead = true;
  return with_block(layout);
}

/// Lanes lie across a cache line of channels. Teams are as small as keeps the GPU busy, since each thread
/// along the axis must be combined with the others.
Layout wide_loop(const Context& context, const Group& group, const Demand& demand) {
  const Request& request = context.request;
  const Policy::Loop& policy = request.policy().loop;
  Layout layout{.channels = demand.channel_width()};
  // Threads along the axis must exchange a scan's states, which long runs of few channels make up for.
  const bool has_long_runs = group.has_scan() && usual_length(request, group) >= 256;
  if (longest_subrow(group) > 0)
    layout.channels = static_cast<int>(std::min(longest_subrow(group), policy.subrow_channels));
  while (layout.channels > 1 && (demand.slots_within(64, layout) < 4 ||
                                 (has_long_runs && layout.channels * demand.widest_element() > 4)))
    layout.channels /= 2;
  // What a segment costs beside its elements, each thread pays for each of its channels.
  if (group.descriptor && demand.widest_element() == 2 && (group.has_scan() || group.reads_totals()) &&
      longest_subrow(group) == 0)
    layout.channels = std::min(layout.channels, 2);
  const int cached = cached_elements(context, group);
  while (layout.channels * demand.widest_element() > 4 && 2 * layout.channels > cached) layout.channels /= 2;
  const std::int64_t columns = divide_up(request.typical(group.extents.channels), layout.channels);
  const std::int64_t column_bytes = layout.channels * std::max<std::int64_t>(demand.widest_element(), 1);
  // The lanes of one warp must hold all of a subrow.
  const std::int64_t subrow = longest_subrow(group);
  layout.channel_lanes =
      std::min({power_at_most(cache_line_bytes / column_bytes), power_at_least(columns), warp_size});
  layout.channel_lanes = std::max(layout.channel_lanes, static_cast<int>(subrow / layout.channels));
  const std::int64_t length = usual_length(request, group);
  layout.elements = std::min(
      {step_slots(context, group, demand, layout), power_at_most(length / 4), has_long_runs ? long_run : 8});

  // Along rows, more states in a thread cost more in blocks to an SM than they save in exchanges. Fewer than
  // eight cost more in exchanges.
  if (has_long_runs && !group.descriptor) {
    const int fitting =
        std::min(layout.elements, power_at_most(policy.run_words / demand.scan_state(layout)));
    layout.elements = std::max(fitting, std::min(2 * layout.elements, 8));
  }

  const Dim owners = group.descriptor ? group.segment_count : group.extents.rows;
  const std::int64_t rows = request.is_guess(owners) && length > 256 ? 1 : request.typical(owners);
  const std::int64_t wanted =
      group.descriptor ? policy.busy_segment_threads : policy.busy_threads * (has_long_runs ? 2 : 1);
  // Where nothing is known, long columns may be few too.
  const std::int64_t strips =
      rows * (length > 256 && request.is_guess(group.extents.channels) ? layout.channel_lanes : columns);
  const auto team_for_lanes = [&] {
    // A block that has an SM to itself must keep it busy.
    const bool is_alone = !group.descriptor && most_sharing_blocks(request, group) == 1 &&
                          !request.is_guess(owners * group.extents.channels) &&
                          strips <= request.target->multiprocessors * layout.channel_lanes;
    const int most_threads = is_alone ? policy.most_threads : std::min(policy.most_threads, 256);
    return std::min({power_at_least(divide_up(wanted, std::max<std::int64_t>(strips, 1))),
                     power_at_most(length / layout.elements),
                     std::max(most_threads / layout.channel_lanes, 1)});
  };
  // Too few strips for the SMs are cut narrower, down to a sector. Giants are cut along the axis instead.
  const bool has_giants = group.descriptor && length > always_owned(request, group.extents);
  while (layout.channel_lanes * column_bytes > sector_bytes && layout.channel_lanes > 1 && subrow == 0 &&
         !request.is_guess(owners) && !has_giants &&
         rows * divide_up(columns, layout.channel_lanes) * most_sharing_blocks(request, group) <
             request.target->multiprocessors * 3 / 4)
    layout.channel_lanes /= 2;
  // The longest of a few segments decides the time, and more threads with shorter steps shorten it.
  while (group.descriptor && layout.elements > 2 && team_for_lanes() * strips < wanted / 2 &&
         team_for_lanes() * layout.elements * 2 > length)
    layout.elements /= 2;
  layout.team = team_for_lanes();
  // Each step of a scan visits the totals of all warps, which a GPU that is busy anyway need not pay for.
  if (group.descriptor && has_long_runs && strips >= policy.busy_threads)
    layout.team = std::min(layout.team, threads_of_small_teams / layout.channel_lanes);
  // A warp waits for the longest of its segments, so it takes as few as it can.
  if (group.descriptor) {
    while (layout.team_threads() < warp_size && layout.channel_lanes < columns) layout.channel_lanes *= 2;
    while (layout.team_threads() < warp_size && std::int64_t{4} * layout.positions() <= length)
      layout.team *= 2;
  }
  layout.loads_ahead = length >= std::int64_t{4} * layout.positions();
  return with_block(layout);
}

}  // namespace

std::int64_t usual_length(const Request& request, const Group& group) {
  return group.descriptor ? usual_segment_length(request, group.extents.length, group.segment_count)
                          : std::max<std::int64_t>(request.typical(group.extents.length), 1);
}

std::int64_t usual_segment_length(const Request& request, const Dim& positions, const Dim& count) {
  const Policy::Loop& policy = request.policy().loop;
  if (request.is_guess(positions) || request.is_guess(count))
    return request.has_long_segments ? policy.guessed_long_segment : policy.guessed_segment;
  return divide_up(std::max<std::int64_t>(request.typical(positions), 1),
                   std::max<std::int64_t>(request.typical(count), 1));
}

Layout loop_layout(const Context& context, const Group& group) {
  const Demand demand(context, group);
  Layout layout = group.is_wide() ? wide_loop(context, group, demand) : narrow_loop(context, group, demand);
  if (group.descriptor && layout.team_threads() < warp_size && channel_slices(group, layout) == 1) {
    const std::int64_t round_bytes =
        demand.bytes_read(layout) * usual_length(context.request, group) * warp_size / layout.team;
    if (round_bytes <= context.request.policy().loop.dealt_bytes) layout.most_rounds = layout.team_threads();
  }
  if (layout.team_threads() == layout.threads && layout.team >= context.request.target->cluster_blocks) {
    const std::int64_t blocks = context.request.typical(group.extents.rows * channel_slices(group, layout));
    layout.cluster = power_at_most(std::min<std::int64_t>(
        {most_sharing_blocks(context.request, group),
         8 * context.request.policy().loop.busy_threads / layout.threads / std::max<std::int64_t>(blocks, 1),
         usual_length(context.request, group) / layout.positions() / 2}));
  }
  return layout;
}

Layout block_layout(const Context& context, const Group& group, const Layout& usual) {
  Layout layout = group.is_wide() ? usual : vectors_along_axis(context, group, Demand(context, group));
  // The usual segments' routine shares the kernel, and so would pay for more registers.
  layout.runs = 1;
  layout.most_rounds = 1;
  layout.loads_ahead = usual.loads_ahead;
  layout.threads = usual.threads;
  layout.team = usual.threads / layout.channel_lanes;
  return layout;
}

Layout giant_layout(const Context& context, const Group& group, const Layout& usual) {
  const Policy::Loop& policy = context.request.policy().loop;
  const Demand demand(context, group);
  Layout layout{.channel_lanes = usual.channel_lanes, .channels = usual.channels, .loads_ahead = true};
  const int slots =
      std::min({power_at_most(policy.step_bytes / std::max<std::int64_t>(demand.bytes_read(layout), 1)),
                demand.slots_within(32, layout), policy.most_giant_slots});
  layout.elements = group.is_wide() ? slots : demand.full_width();
  layout.runs = std::max(slots / layout.elements, 1);
  layout.peels = !group.is_wide() && layout.elements > 1;
  // Each warp has its states in shared memory.
  const bool is_heavy = demand.state(layout) * layout.channel_lanes > 512;
  layout.threads = is_heavy ? usual.threads : policy.giant_threads;
  layout.team = layout.threads / layout.channel_lanes;
  return layout;
}

}  // namespace kerf::codegen
