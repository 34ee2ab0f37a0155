#include "codegen/schedule/volume.hpp"

#include <map>

namespace kerf::codegen {
namespace {

class Tally {
 public:
  explicit Tally(const Context& context) : context_(context) {}

  void add(const Exprs& roots, const Dim& elements) {
    for (const Expr* x : post_order(roots)) {
      for (const Source& source : x->sources) count(read_, context_.memory.buffer_of(source.node), elements);
    }
  }
  void add(const std::vector<Store>& stores, const Dim& elements) {
    add(roots_of(context_.pool, stores), elements);
    for (const Store& store : stores) {
      if (store.mode != StoreMode::report) count(written_, store.buffer, elements);
    }
  }
  /// Counts in full whatever has not been counted by element.
  void add_rest(const Traffic& traffic) {
    for (const int buffer : traffic.reads) read_.emplace(buffer, dsl::product(context_.memory[buffer].shape));
    for (const int buffer : traffic.writes)
      written_.emplace(buffer, dsl::product(context_.memory[buffer].shape));
  }

  std::pair<Dim, Dim> bytes() const { return {total(read_), total(written_)}; }

 private:
  using Counts = std::map<int, Dim>;

  static void count(Counts& counts, int buffer, const Dim& elements) {
    Dim& sum = counts.emplace(buffer, 0).first->second;
    sum = sum + elements;
  }
  Dim total(const Counts& counts) const {
    Dim bytes = 0;
    for (const auto& [buffer, elements] : counts) {
      bytes = bytes + min(elements, dsl::product(context_.memory[buffer].shape)) *
                          size_of(context_.memory[buffer].dtype);
    }
    return bytes;
  }

  const Context& context_;
  Counts read_;
  Counts written_;
};

Dim elements_of(const Extents& extents) { return extents.rows * extents.length * extents.channels; }

}  // namespace

std::pair<Dim, Dim> bytes_moved(const Context& context, const PlannedLaunch& launch) {
  Tally tally(context);
  for (const Job& job : launch.jobs) {
    if (const auto* band = std::get_if<Band>(&job)) {
      for (const Stripe& stripe : band->stripes)
        tally.add(stripe.stores, band->rows * stripe.width * band->needed);
    } else if (const auto* scheduled = std::get_if<ScheduledGroup>(&job)) {
      for (const Stage& stage : scheduled->group->stages)
        tally.add(stage.operands, elements_of(stage.extents));
      for (const GroupStore& placed : scheduled->group->stores)
        tally.add({placed.store}, elements_of(placed.extents));
    }
  }
  tally.add_rest(traffic_of(context, launch.jobs));
  return tally.bytes();
}

}  // namespace kerf::codegen
