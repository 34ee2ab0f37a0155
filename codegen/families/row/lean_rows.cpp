#include "codegen/families/row/lean_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/families/row/row_limits.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Estimates the time of one row, in instructions of one thread.
class RowCost {
 public:
  RowCost(const Context& context, const Group& group, const Demand& demand)
      : request_(context.request),
        group_(group),
        demand_(demand),
        element_bytes_(static_cast<double>(std::max<std::int64_t>(demand.widest_element(), 1))),
        row_bytes_(static_cast<double>(longest_row(group)) * element_bytes_),
        streams_(static_cast<double>(demand.bytes_read({})) / element_bytes_ +
                 (group.stores_elements() ? 1 : 0)) {}

  /// The slowest of memory, arithmetic and cache decides, and the others never hide wholly behind it.
  double operator()(const Layout& layout) const {
    constexpr double unhidden = 0.15;
    const double memory =
        streams_ * row_bytes_ * request_.target->instruction_rate / request_.target->bandwidth;
    const double arithmetic = instructions(layout);
    const double cache = cache_time(layout);
    return std::max({memory, arithmetic, cache}) + unhidden * (memory + arithmetic + cache);
  }

  /// The elements of one load or store.
  int width(int elements) const {
    return static_cast<int>(std::gcd(std::gcd<std::int64_t>(elements, demand_.full_width()),
                                     known_divisor(group_.extents.length)));
  }

 private:
  double accesses(const Layout& layout) const { return streams_ * layout.slots() / width(layout.elements); }

  double instructions(const Layout& layout) const {
    constexpr double to_find_row = 20;
    const auto [for_slot, for_row] = demand_.instructions();
    double of_thread =
        to_find_row + static_cast<double>(for_row + for_slot * layout.slots()) + 2 * accesses(layout);
    const double exchanges = std::log2(layout.lanes()) + 2 * std::log2(layout.team / layout.lanes());
    for (const Stage& stage : group_.stages) {
      const auto words = static_cast<double>(stage.node->collective.arity);
      const double combine =
          std::max(static_cast<double>(reachable_from(stage.node->combined()).size()) - 2 * words, 1.0);
      // A scan visits each slot twice, and exchanges each run.
      of_thread += stage.gives_totals()
                       ? layout.slots() * combine + exchanges * (words + combine)
                       : 2 * layout.slots() * combine + layout.runs * (exchanges + 2) * (2 * words + combine);
    }
    // Fewer threads are resident where each holds more.
    const auto usual = static_cast<double>(request_.policy().row.registers);
    const double crowding = std::max(static_cast<double>(demand_.registers(layout)) - usual, 0.0) / usual;
    return of_thread * layout.team * (1 + request_.policy().row.slowness_of_crowding * crowding);
  }

  /// The cache takes a cycle for each line that an access of a warp touches.
  double cache_time(const Layout& layout) const {
    constexpr double instructions_per_cycle = 128;
    const double rows_of_warp = static_cast<double>(warp_size) / layout.lanes();
    const double span = layout.lanes() * layout.elements * element_bytes_ / cache_line_bytes;
    const double lines =
        std::min(rows_of_warp * (span + 1), rows_of_warp * row_bytes_ / cache_line_bytes + 1);
    return accesses(layout) * lines * instructions_per_cycle * layout.team / warp_size;
  }

  const Request& request_;
  const Group& group_;
  const Demand& demand_;
  double element_bytes_;
  double row_bytes_;
  /// How many tensors it moves, in units of the widest.
  double streams_;
};

}  // namespace

Layout leanest_layout(const Context& context, const Group& group, const Demand& demand, const Layout& usual) {
  const Policy::Row& policy = context.request.policy().row;
  const RowCost cost(context, group, demand);
  const std::int64_t length = longest_row(group);
  const int most_slots =
      std::min(demand.slots_within(policy.most_lean_registers, usual) * 3 / 2, policy.most_lean_slots);
  Layout best = usual;
  double least = cost(usual) * policy.lean_enough;
  const auto consider = [&](int team, int elements) {
    Layout layout = usual;
    layout.team = team;
    layout.elements = elements;
    layout.runs = static_cast<int>(divide_up(length, std::int64_t{team} * elements));
    if (layout.slots() > most_slots || demand.registers(layout) > policy.most_lean_registers) return;
    if (const double time = cost(layout); time < least) {
      least = time;
      best = layout;
    }
  };
  const std::int64_t rows = planned_rows(context.request, group);
  const int width = cost.width(usual.elements);
  for (int team = usual.team;
       team >= std::max(usual.team / 4, 2) && rows * team >= policy.fewest_lean_threads; team /= 2) {
    consider(team, usual.elements);
    // Without whole vectors to keep to, a run can have any length.
    const std::int64_t share = divide_up(length, std::int64_t{team} * width) * width;
    if (width < demand.full_width() && share <= long_run) consider(team, static_cast<int>(share));
  }
  return best;
}

}  // namespace kerf::codegen
