#include "codegen/families/cluster/cluster_family.hpp"

#include <algorithm>

#include "codegen/families/row/row_family.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "codegen/schedule/cost.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// What a thread holds for each position: its operands, and the states of its scans.
std::int64_t bytes_of_slot(const Demand& demand, const Layout& layout) {
  const std::int64_t scanned = 4 * demand.scan_state(layout);
  return std::max(demand.bytes_read(layout), scanned);
}

class ClusterFamily final : public Family {
 public:
  ClusterFamily() : Family({.name = "cluster", .owns_rows = true, .keeps_rows = true}) {}

  Fit fit(const Request& request, const Node& node, const Extents& extents) const override {
    const bool fits = request.target->cluster_blocks > 1 && (node.op == Op::reduce || node.op == Op::scan) &&
                      !node.is_ragged() && extents.channels == 1 &&
                      range_of(extents.length).high <= request.policy().cluster.longest_row;
    return fits ? Fit::possible : Fit::none;
  }

  bool reduces_subrows(const Group& group, const Node& node) const override {
    return !group.teams && is_subrow_of(group.extents, node);
  }

  /// As many blocks as leave each thread its share, and larger blocks where that is not enough.
  Layout layout(const Context& context, const Group& group, bool /*is_alone*/) const override {
    const Policy::Cluster& policy = context.request.policy().cluster;
    const Demand demand(context, group);
    Layout layout{
        .threads = policy.threads,
        .elements = std::max(demand.full_width(), static_cast<int>(longest_subrow(group) / warp_size))};
    layout.peels = should_peel(context.request, group, layout.elements);
    const std::int64_t vectors =
        divide_up(longest_row(group) + (layout.peels ? layout.elements - 1 : 0), layout.elements);
    const std::int64_t vector_held = std::max(bytes_of_slot(demand, layout) * layout.elements, vector_bytes);
    const std::int64_t runs =
        std::max<std::int64_t>(context.request.varied(policy.bytes_held) / vector_held, 1);
    const std::int64_t threads = divide_up(vectors, runs + runs / 4);
    layout.cluster = std::clamp(power_at_least(divide_up(threads, layout.threads)), 2,
                                context.request.target->cluster_blocks);
    layout.threads =
        std::clamp(power_at_least(divide_up(threads, layout.cluster)), policy.threads, policy.most_threads);
    layout.team = layout.threads;
    layout.runs = static_cast<int>(divide_up(vectors, std::int64_t{layout.team} * layout.cluster));
    layout.resident_blocks = static_cast<int>(
        divide_up(layout.runs * vector_held <= policy.bytes_held * (vector_held == vector_bytes ? 5 : 4) / 4
                      ? policy.resident_threads
                      : policy.most_threads,
                  layout.threads));
    return layout;
  }

  double seconds(const Context& context, const ScheduledGroup& scheduled, double bytes) const override {
    const Layout& layout = scheduled.layout;
    const Group& group = *scheduled.group;
    const Request& request = context.request;
    const Policy::Cluster& policy = request.policy().cluster;
    const std::int64_t held = bytes_of_slot(Demand(context, group), layout) * layout.slots();
    // A block that fills its SM has no other to hide its waits, and one that passes it spills.
    const double crowding = held * layout.threads <= policy.roomy_bytes ? policy.slowness
                            : held <= 320                               ? policy.slowness_if_alone
                                                                        : 10;
    const double unused = slots_per_position(request, layout, group.extents.length);
    const double needless = group.reads_totals() ? 1 : request.policy().slowness_if_read_once;
    // A scan cannot peel, so an odd row has no vectors.
    const bool has_vectors = layout.peels || known_divisor(group.extents.length) % layout.elements == 0;
    const double slowness = needless * crowding * std::max(unused / 1.5, 1.0) *
                            (has_vectors ? 1 : policy.slowness_without_vectors);
    return policy.start_time +
           streaming_seconds(request, bytes * slowness, request.typical(group.extents.rows) * layout.cluster);
  }

  std::vector<Routine> emit(Arguments& arguments, const ScheduledGroup& scheduled) const override {
    return {emit_row(arguments, scheduled)};
  }
};

}  // namespace

const Family& cluster_family() {
  static const ClusterFamily family;
  return family;
}

}  // namespace kerf::codegen
