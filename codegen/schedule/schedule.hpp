// Chooses how a group's elements are dealt to threads, from the profile alone.
#pragma once
#include "codegen/ir/context.hpp"
#include "codegen/schedule/batches.hpp"

namespace kerf::codegen {

inline constexpr int warp_size = 32;
/// What the caches keep together, and the least that they fetch.
inline constexpr std::int64_t cache_line_bytes = 128;
inline constexpr std::int64_t sector_bytes = 32;
/// Enough threads to keep any current GPU's memory busy. It is not read off the device, so that a
/// plan, and with it the order of combination, is the same everywhere.
inline constexpr std::int64_t saturating_threads = 1 << 17;

/// The run at which a scan's shuffles no longer show. As in regroup.cuh.
inline constexpr int long_run = 16;

/// A team of threads owns a row or a tile. Each warp of it takes a contiguous span, in which a
/// thread holds `runs` runs of `elements` neighbours, one warp's width apart.
struct Layout {
  int threads = 128;
  /// The team's threads along the axis, and across the channels.
  int team = 1;
  int channel_lanes = 1;
  int runs = 1;
  int elements = 1;
  /// The channels that one thread of a wide group holds, and whether they are neighbours.
  int channels = 1;
  bool channels_adjoin = true;

  /// Of the tree through which tiles carry. A multiple of `lanes()`.
  int fan_out = warp_size;
  /// How many blocks an SM must have registers for. With 0, the compiler decides.
  int resident_blocks = 0;

  /// Whether a thread's runs follow each other, and are loaded one at a time as it walks along them.
  bool streams = false;

  /// Whether a shorter row, such as the winners of a selection, takes only the slots that it needs.
  bool shrinks = false;

  /// The blocks that share a row. `team` is the part of one.
  int cluster = 1;
  /// Whether a row's first vector starts early, at an aligned place, and so holds elements that it lacks.
  bool peels = false;
  /// Whether a walk loads its next step before it works on this one.
  bool loads_ahead = false;
  /// The most segments that one team takes in turn.
  int most_rounds = 1;

  /// The layout for a stage or store of this length.
  Layout along(const Dim& length) const;
  /// The multiple at which a walk starts.
  int alignment() const { return peels ? elements : 1; }
  int slots() const { return runs * elements; }
  int team_threads() const { return team * channel_lanes; }
  int positions() const { return team * slots(); }
  /// The channels that a wide tile takes.
  int slice_width() const { return channels * channel_lanes; }
  /// Neighbours that one thread holds make one column, and otherwise each channel is one.
  int column_width() const { return channels_adjoin ? channels : 1; }
  int slice_columns() const { return slice_width() / column_width(); }
  /// The team's threads along the axis within one warp.
  int lanes() const { return std::min(team, warp_size / channel_lanes); }
};

/// Whether what only the stores read is loaded after the stages. A tile has had it prefetched, and
/// gains more from the registers than it loses by the wait.
bool loads_for_stores_late(const Group&);

/// How many of these channels one thread holds.
int channels_held(const Group&, const Layout&, const Dim& channels);
/// The 32-bit words of a batch's state, padding included.
std::int64_t state_words(const Group&, const Layout&, const Batch&);

/// Whether a tile must know the number of the segment that holds an element.
bool needs_segment_ids(const ExprPool&, const Group&);

}  // namespace kerf::codegen
