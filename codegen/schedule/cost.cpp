#include "codegen/schedule/cost.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/families/family.hpp"
#include "codegen/report/traffic.hpp"
#include "codegen/schedule/demand.hpp"

namespace kerf::codegen {

double streaming_seconds(const Request& request, double bytes, std::int64_t blocks) {
  const Target& target = *request.target;
  const auto busiest = static_cast<double>(divide_up(blocks, target.multiprocessors));
  const double share = busiest / static_cast<double>(std::max<std::int64_t>(blocks, 1));
  return std::max(bytes / target.bandwidth, bytes * share / target.multiprocessor_bandwidth);
}

double slots_per_position(const Request& request, const Layout& layout, const Dim& positions) {
  return static_cast<double>(layout.positions() * layout.cluster) /
         static_cast<double>(std::max<std::int64_t>(request.typical(positions), 1));
}

double slice_slowness(const Context& context, const Group& group, const Layout& layout) {
  if (!group.is_wide() || layout.team == 1 ||
      context.request.typical(group.extents.channels) <= layout.slice_width())
    return 1;
  const std::int64_t bytes = layout.slice_width() * Demand(context, group).widest_element();
  return bytes < sector_bytes ? 2.5 : bytes == sector_bytes ? 1.4 : bytes < cache_line_bytes ? 1.1 : 1;
}

double exchange_instructions(const Context& context, const Group& group, const Layout& layout) {
  if (!group.is_wide() || layout.team == 1) return 0;
  const Demand demand(context, group);
  const std::int64_t words = demand.state(layout) + demand.scan_state(layout);
  // Each word takes a shuffle for each doubling of the lanes, and a load from each warp.
  const int warps = layout.team / layout.lanes();
  const double for_word = 2 * std::log2(layout.lanes()) + (warps > 1 ? 2 * warps + 2 : 0);
  return for_word * static_cast<double>(words) / (layout.channels * layout.slots());
}

double seconds_of(const Context& context, const std::vector<PlannedLaunch>& launches) {
  const Request& request = context.request;
  double seconds = 0;
  for (const PlannedLaunch& launch : launches) {
    seconds += request.target->launch_time;
    for (const Job& job : launch.jobs) {
      const auto [read, written] = bytes_moved(context, {launch.threads, {job}, {}});
      const auto bytes = static_cast<double>(request.typical(read) + request.typical(written));
      const auto* scheduled = std::get_if<ScheduledGroup>(&job);
      seconds += scheduled ? scheduled->group->family->seconds(context, *scheduled, bytes)
                           : bytes / request.target->bandwidth;
    }
  }
  return seconds;
}

}  // namespace kerf::codegen
