#include "codegen/families/loop/loop_family.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/families/loop/giants.hpp"
#include "codegen/families/loop/loop_layout.hpp"
#include "codegen/families/loop/passes.hpp"
#include "codegen/families/loop/segment_loops.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "codegen/fuse/locality.hpp"
#include "codegen/schedule/cost.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/ir/scalar.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

Dim owners_of(const Group& group) { return group.descriptor ? group.segment_count : group.extents.rows; }

Dim loop_blocks(const Group& group, const Layout& layout) {
  return ceil_div(owners_of(group) * channel_slices(group, layout), layout.threads / layout.team_threads()) *
         layout.cluster;
}

/// What reading the operands once more costs, as a share of reading them from memory.
double cost_of_rereading(const Target& target, const Layout& layout, double bytes_per_team) {
  constexpr int resident_threads = 1024;
  const double in_use = bytes_per_team * std::max(resident_threads / layout.team_threads(), 1);
  if (in_use <= static_cast<double>(target.l1_bytes)) return 0.2;
  return in_use * target.multiprocessors <= static_cast<double>(target.l2_bytes) ? 0.35 : 0.8;
}

/// The time of one walk as a multiple of a copy's.
double loop_slowness(const Context& context, const Group& group, const Layout& layout) {
  const Policy::Loop& policy = context.request.policy().loop;
  // The teams of a warp wait for its longest segment, and each segment has its start and its end to pay for.
  const auto length = static_cast<double>(usual_length(context.request, group));
  const double usual = !group.descriptor ? policy.slowness
                       : group.is_wide() && layout.team_threads() >= warp_size
                           ? policy.slowness_of_segments
                           : policy.slowness_of_segments + std::min(policy.positions_lost / length, 0.6);
  // Strips that need a cluster are too few to keep memory busy.
  const bool is_starved = group.is_wide() && layout.cluster > 1;
  return usual * (is_starved ? policy.slowness_of_few_strips : 1) * slice_slowness(context, group, layout);
}

/// Where later passes find a result of this one.
ScheduledGroup::Scratch scratch_for(const Context& context, const Group& group, const Pass& pass,
                                    const Node* part) {
  const Extents& own = stage_of(group, part)->extents;
  const DType type = compute_type(part->dtype);
  const Indices indices{row_symbol(own.rows), position_symbol(own.length), channel_symbol(own.channels)};
  for (const GroupStore* placed : pass.stores) {
    const Store& store = placed->store;
    const bool is_the_result = store.value->kind == ExprKind::held && store.value->node == part &&
                               store.value->dims[0] == indices[2] &&
                               context.memory[store.buffer].dtype == type;
    const bool is_whole = store.mode == StoreMode::assign && store.guard.empty() &&
                          context.pool.behind(store.indices).empty() && placed->extents == own;
    if (is_the_result && is_whole) return {part, store.buffer, store.indices, true};
  }
  return {part, context.memory.add_workspace(describe(*part), type, {own.rows, own.length, own.channels}),
          indices};
}

class LoopFamily final : public Family {
 public:
  LoopFamily() : Family({.name = "loop", .owns_rows = true, .needs_many_rows = true}) {}

  Fit fit(const Request& /*request*/, const Node& node, const Extents& /*extents*/) const override {
    const bool fits = (node.op == Op::scan || node.op == Op::reduce || node.op == Op::membership) &&
                      (!node.is_ragged() || node.form == SegmentForm::offsets);
    return fits ? Fit::possible : Fit::none;
  }

  bool reduces_subrows(const Group& group, const Node& node) const override {
    const auto is_one_word = [](const Node* value) { return words_of(value->dtype) == 1; };
    const Extents& own = group.extents;
    return group.is_wide() && is_subrow_of({own.rows * own.length, own.channels, 1}, node, warp_size) &&
           std::ranges::all_of(node.values(), is_one_word);
  }

  /// A neighbour in a ragged group could lie in another team's segment.
  bool shares_results(const Group& group) const override { return !group.descriptor; }

  Layout layout(const Context& context, const Group& group, bool /*is_alone*/) const override {
    return loop_layout(context, group);
  }

  void reserve(const Context& context, ScheduledGroup& scheduled) const override {
    const Group& group = *scheduled.group;
    for (const Pass& pass : make_passes(context.pool, group, make_batches(group))) {
      for (const Node* part : pass.spilled)
        scheduled.scratch.push_back(scratch_for(context, group, pass, part));
    }
    if (group.descriptor) reserve_for_giants(context, scheduled);
  }

  double seconds(const Context& context, const ScheduledGroup& scheduled, double bytes) const override {
    const Request& request = context.request;
    const Group& group = *scheduled.group;
    const Layout& layout = scheduled.layout;
    const auto passes = static_cast<double>(make_passes(context.pool, group, make_batches(group)).size());
    const auto length = static_cast<double>(usual_length(request, group));
    const auto read_by_team =
        static_cast<double>(Demand(context, group).bytes_read(layout) * layout.channel_lanes);
    const double read =
        read_by_team * static_cast<double>(request.typical(group.extents.rows * group.extents.length *
                                                           channel_slices(group, layout)));
    if (const auto in_pieces = seconds_of_giants(context, scheduled, bytes, read)) return *in_pieces;
    const double slowness = loop_slowness(context, group, layout);
    const double moved = bytes * slowness + (passes - 1) * std::min(read, bytes) *
                                                cost_of_rereading(*request.target, layout,
                                                                  read_by_team * length / layout.cluster);
    // Totals are exchanged once, but scans in every step.
    const Extents& own = group.extents;
    const double exchanging =
        !group.has_scan() || group.descriptor
            ? 0
            : static_cast<double>(request.typical(own.rows * own.length * own.channels)) *
                  exchange_instructions(context, group, layout) / request.target->instruction_rate;
    const double steps = passes * std::ceil(length / layout.positions() / layout.cluster);
    // Lengths vary in ways that no profile tells, and some team may still walk when all others have ended.
    const double straggling =
        group.descriptor ? passes * request.policy().loop.straggling_steps * request.target->load_time : 0;
    return std::max(streaming_seconds(request, moved, request.typical(loop_blocks(group, layout))),
                    steps * request.target->load_time) +
           exchanging + straggling;
  }

  std::vector<Routine> emit(Arguments& arguments, const ScheduledGroup& scheduled) const override {
    return scheduled.group->descriptor ? emit_segment_loops(arguments, scheduled)
                                       : std::vector{emit_row_loop(arguments, scheduled)};
  }

  /// Either there are enough blocks, or none has many steps to take, or the run is about as planned.
  Dim enough_rows(const Context& context, const ScheduledGroup& scheduled) const override {
    const Group& group = *scheduled.group;
    const Policy::Loop& policy = context.request.policy().loop;
    // A square, as of attention scores, has as many rows as they are long.
    const bool is_square = !group.extents.length.constant() && group.extents.rows % group.extents.length == 0;
    if (group.descriptor || is_square) return 0;
    Group nonempty = group;
    nonempty.extents.rows = max(group.extents.rows, 1);
    const Dim blocks = loop_blocks(nonempty, scheduled.layout);
    const Dim& length = group.extents.length;
    const Request& request = context.request;
    const Dim as_planned = min(blocks - request.typical(blocks), 2 * request.typical(length) - length);
    return max(max(blocks - policy.fewest_blocks, as_planned),
               policy.most_team_steps * scheduled.layout.positions() * scheduled.layout.cluster - length);
  }
};

}  // namespace

const Family& loop_family() {
  static const LoopFamily family;
  return family;
}

Dim channel_slices(const Group& group, const Layout& layout) {
  return group.is_wide() ? ceil_div(group.extents.channels, layout.slice_width()) : 1;
}

}  // namespace kerf::codegen
