// Chooses how a group's elements are dealt to threads, from the profile alone.
#pragma once
#include "codegen/context.hpp"
#include "codegen/group.hpp"

namespace kerf::codegen {

inline constexpr int warp_size = 32;
/// Enough threads to keep any current GPU's memory busy. It is not read off the device, so that a
/// plan, and with it the order of combination, is the same everywhere.
inline constexpr std::int64_t saturating_threads = 1 << 17;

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

  /// Whether a thread's runs follow each other, and are loaded one at a time as it walks along them.
  bool streams = false;

  /// Whether a shorter row, such as the winners of a selection, takes only the slots that it needs.
  bool shrinks = false;

  /// The layout for a stage or store of this length.
  Layout along(const Dim& length) const;
  int slots() const { return runs * elements; }
  int positions() const { return team * slots(); }
  /// The team's threads along the axis within one warp.
  int lanes() const { return std::min(team, warp_size / channel_lanes); }
};

Layout choose_layout(const Context&, const Group&);

/// Whether what only the stores read is loaded after the stages. A tile has had it prefetched, and
/// gains more from the registers than it loses by the wait.
bool loads_for_stores_late(const Group&);

enum class BatchKind : std::uint8_t {
  scan,
  /// One total for the whole team.
  total,
  /// A total for each row or segment that ends in a tile. No stage can read these, so they come last.
  walk,
  /// A `least`, always alone in its batch.
  select,
};

/// Stages that are combined as one tuple, with one pass through the warp and one carry.
struct Batch {
  std::vector<const Stage*> stages;
  BatchKind kind;
  const dsl::Collective& mode() const { return stages[0]->node->collective; }
  int phase() const { return kind == BatchKind::walk ? INT32_MAX : stages[0]->phase; }
};
/// In the order in which they run.
std::vector<Batch> make_batches(const Group&);

/// How many of these channels one thread holds.
int channels_held(const Group&, const Layout&, const Dim& channels);
/// The dtype in which a part of a batch's state is held: none is narrower than a register.
DType state_type(DType);
/// The 32-bit words of a batch's state, padding included.
std::int64_t state_words(const Group&, const Layout&, const Batch&);

/// The grid of a tile group, and its carry states in 64-bit words: the ticket, then each batch's tree.
struct Tiling {
  Dim positions;
  Dim tiles;
  Dim slices;
  /// False if no run has more than one tile along the axis, or nothing is carried.
  bool carries;
  Dim nodes_per_slice;
  std::vector<Dim> tree_offsets;
  Dim carry_words;
};
Tiling make_tiling(const Group&, const Layout&);

/// Whether a tile must know the number of the segment that holds an element.
bool needs_segment_ids(const ExprPool&, const Group&);

}  // namespace kerf::codegen
