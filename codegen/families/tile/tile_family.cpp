#include "codegen/families/tile/tile_family.hpp"

#include <algorithm>

#include "codegen/families/tile/tile_layout.hpp"
#include "codegen/families/tile/tiling.hpp"
#include "codegen/schedule/cost.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The time of a tile group as a multiple of a copy's.
double tile_slowness(const Context& context, const Group& group, const Layout& layout) {
  const Policy::Tile& policy = context.request.policy().tile;
  const Demand demand(context, group);
  const std::vector<Batch> batches = make_batches(group);
  const bool walks = std::ranges::count(batches, BatchKind::walk, &Batch::kind) > 0;
  const bool looks_up = group.descriptor && uses_fact(context.pool, group, SegmentFact::id);
  if (group.is_wide()) {
    // Each word of a scan's state goes through the carry tree, for every channel of every tile.
    const auto words = demand.scan_state(layout);
    const auto bytes = std::max<std::int64_t>(demand.widest_element(), 2) * layout.channels;
    const double load = static_cast<double>(words) / static_cast<double>(bytes);
    return (words == 0 ? policy.slowness : 1 + policy.slowness_per_carry * load * std::min(load, 1.0)) +
           (looks_up ? policy.wide_lookups : 0);
  }
  const bool has_rows = group.form == SegmentForm::dense && group.extents.rows != 1;
  // A reduction must look for the ends of rows or segments, and a slot finds its row by a division.
  const double first = walks      ? policy.slowness_of_totals
                       : looks_up ? policy.slowness_of_lookups
                       : has_rows ? policy.slowness_of_rows
                                  : policy.slowness;
  // Each channel of a scan has its own shuffles and carries.
  const auto channels = static_cast<double>(group.has_scan() ? offset_of(group.extents.channels) : 1);
  return first + policy.slowness_per_channel * std::max(channels - 1, 0.0) +
         policy.slowness_per_batch * static_cast<double>(std::max<std::size_t>(batches.size(), 1) - 1);
}

class TileFamily final : public Family {
 public:
  TileFamily() : Family({.name = "tile"}) {}

  Fit fit(const Request& request, const Node& node, const Extents& /*extents*/) const override {
    return node.op == Op::least ? Fit::none : request.tiles_only ? Fit::best : Fit::possible;
  }

  Layout layout(const Context& context, const Group& group, bool /*is_alone*/) const override {
    return tile_layout(context, group, Demand(context, group));
  }

  void reserve(const Context& /*context*/, ScheduledGroup& scheduled) const override {
    const Tiling tiling = make_tiling(*scheduled.group, scheduled.layout);
    if (tiling.carries) scheduled.carry_words = tiling.carry_words;
  }

  double seconds(const Context& context, const ScheduledGroup& scheduled, double bytes) const override {
    const Request& request = context.request;
    const Tiling tiling = make_tiling(*scheduled.group, scheduled.layout);
    // A wide tile takes as long where the axis is far shorter than it.
    const double unused =
        scheduled.group->is_wide() ? slots_per_position(request, scheduled.layout, tiling.positions) : 1;
    // A tile waits for its ticket, and for its carry.
    return streaming_seconds(
               request,
               bytes * std::max(unused, 1.0) * tile_slowness(context, *scheduled.group, scheduled.layout),
               request.typical(tiling.tiles * tiling.slices)) +
           (tiling.carries ? 2 * request.target->load_time : 0);
  }

  std::vector<Routine> emit(Arguments& arguments, const ScheduledGroup& scheduled) const override {
    return {emit_tile(arguments, scheduled)};
  }
};

}  // namespace

const Family& tile_family() {
  static const TileFamily family;
  return family;
}

}  // namespace kerf::codegen
