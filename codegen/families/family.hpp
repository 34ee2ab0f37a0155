// A family is one way to deal a group's elements to threads. Each has a folder, and a line in family.cpp.
// Fusion and scheduling ask it what it can do, and never which one it is.
#pragma once
#include <span>

#include "codegen/emit/routine.hpp"

namespace kerf::codegen {

enum class Fit : std::uint8_t {
  none,
  /// The cost model decides among the families that say this.
  possible,
  /// No other family need be tried.
  best,
};

struct FamilyTraits {
  std::string_view name;
  /// One team sees all of a row or segment. So any stage can read its totals, and scans can run both ways.
  /// Otherwise blocks hand carries to each other, through states that must be cleared first.
  bool owns_rows = false;
  /// The row stays on chip throughout. So stages and stores can differ in length, and each element is read
  /// before any is written.
  bool keeps_rows = false;
  /// It slows down where rows are few, and then another family must stand in.
  bool needs_many_rows = false;
  /// Its teams can take many rows in turn, and sum down their columns on the way.
  bool sums_columns = false;
};

class Family : public FamilyTraits {
 public:
  explicit Family(const FamilyTraits& traits) : FamilyTraits(traits) {}
  virtual ~Family() = default;
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;

  /// How it suits a collective, or a fact about segments, that runs along these extents.
  virtual Fit fit(const Request&, const dsl::Node&, const Extents&) const = 0;
  /// Whether a thread can read a scan's results at other positions of its row.
  virtual bool shares_results(const Group&) const { return false; }
  /// Whether the group can take in a reduction of a few neighbours, along its rows or across its channels.
  virtual bool reduces_subrows(const Group&, const dsl::Node&) const { return false; }
  /// `is_alone` says that the group's level has no other.
  virtual Layout layout(const Context&, const Group&, bool is_alone) const = 0;
  /// Gives the group the scratch memory that it needs.
  virtual void reserve(const Context&, ScheduledGroup&) const {}
  /// The seconds that it takes at the typical sizes, given the bytes that it must move.
  virtual double seconds(const Context&, const ScheduledGroup&, double bytes) const = 0;
  virtual std::vector<Routine> emit(Arguments&, const ScheduledGroup&) const = 0;

  /// For a family that needs many rows: nonnegative for the sizes at which a dense group has enough.
  virtual Dim enough_rows(const Context&, const ScheduledGroup&) const { return 0; }
};

/// Without a reason to do otherwise, a group takes the first that fits.
std::span<const Family* const> families();

}  // namespace kerf::codegen
