// Packs groups into launches. Groups that need nothing of each other share one if their blocks are
// of one size; maps and summaries take any size.
#pragma once
#include <set>
#include <variant>

#include "codegen/families/map/bands.hpp"
#include "codegen/fuse/fuse.hpp"
#include "codegen/schedule/schedule.hpp"

namespace kerf::codegen {

struct ScheduledGroup {
  const Group* group;
  Layout layout;
  /// The words of its carry states, which must be cleared.
  Dim carry_words = 0;
  /// Where its carry states start, in words of the buffer that holds those of all groups.
  int carry_buffer = -1;
  Dim carry_offset = 0;
  /// A buffer for a result that it reads again.
  struct Scratch {
    const dsl::Node* part;
    int buffer;
    /// Where each element lies, in terms of the group's symbols.
    Indices indices = {};
    /// Whether one of the group's stores puts it there anyway. Otherwise nothing else uses the buffer.
    bool is_stored = false;
    /// Only unusual rows or segments need it, so its bytes do not count.
    bool is_rare = false;
  };
  std::vector<Scratch> scratch = {};
  /// For the segments that are too long for one of its blocks.
  struct Giants {
    Layout layout;
    /// The fewest positions of a piece.
    Dim shortest = 0;
    /// The most pieces, and the buffer with their list and their totals.
    Dim capacity = 0;
    int buffer = -1;
  };
  std::optional<Giants> giants = {};
};

/// The work on the giant segments that a group has left.
struct GiantWalks {
  ScheduledGroup scheduled;
};

using Job = std::variant<Band, ScheduledGroup, GiantWalks, Summary, SortStep>;

struct Traffic {
  std::set<int> reads;
  std::set<int> writes;
};
Traffic traffic_of(const Context&, const std::vector<Job>&);

struct PlannedLaunch {
  int threads;
  std::vector<Job> jobs;
  std::string reason;
  /// The blocks of a cluster, which only its first job may need.
  int cluster = 1;

  bool is_for_giants() const { return std::holds_alternative<GiantWalks>(jobs[0]); }
};

std::vector<PlannedLaunch> plan_launches(const Context&, const Fusion&);

/// Two launches that do the same, for one whose parameters or code are too large.
std::optional<std::pair<PlannedLaunch, PlannedLaunch>> halve(const PlannedLaunch&);

}  // namespace kerf::codegen
