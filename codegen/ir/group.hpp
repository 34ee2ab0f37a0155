// The one form that every kernel takes: a group of stages over an outer index, and its stores.
#pragma once
#include "codegen/ir/expr.hpp"

namespace kerf::codegen {

enum class StoreMode : std::uint8_t {
  assign,
  /// Assigns at a place that comes from data, and so leaves most of what the buffer held.
  scatter,
  /// These combine integers with what is there, atomically.
  add,
  max,
  min,
  /// The value is a `finding`, which goes to the host if it is one.
  report,
};

inline bool is_scatter(StoreMode mode) { return mode >= StoreMode::scatter && mode <= StoreMode::min; }

struct Store {
  int buffer;
  Indices indices;
  const Expr* value;
  Guard guard = {};
  StoreMode mode = StoreMode::assign;
};

/// A box of elements and what is stored for each, in terms of the box's axis symbols.
struct Piece {
  Shape extents;
  /// Where the box lies in the value that it is a piece of.
  Indices starts;
  std::vector<Store> stores;
  /// How many leading axes no piece of that value cuts.
  int whole_axes = 0;
  /// 0 in the runs that have no need of it, else 1.
  Dim needed = 1;
  /// For `explain`: what it is for, if it is no part of an output.
  std::string purpose = {};
};

/// Channels up to this many are registers of one thread. More lie across lanes.
inline constexpr std::int64_t max_narrow_channels = 4;
inline bool is_narrow(const Dim& channels) {
  return channels.constant().value_or(INT64_MAX) <= max_narrow_channels;
}

/// A tensor seen as [rows, length, channels] around the axis of a collective.
struct Extents {
  Dim rows = 1;
  Dim length = 1;
  Dim channels = 1;
  bool operator==(const Extents&) const = default;
};
Extents extents_around(const Shape&, int axis);
Extents extents_of(const dsl::Node& collective);

/// A scan, reduction or selection, with its operands in terms of the row, position and channel symbols.
struct Stage {
  const dsl::Node* node;
  Extents extents;
  Exprs operands;
  /// Stages of one phase need only the results of earlier phases.
  int phase = 0;
  /// A reduction of all the group's elements, whatever their rows or segments.
  bool is_whole = false;
  /// The parts that are also read at other positions, through shared memory.
  dsl::Nodes buffered = {};
  /// A reduction at each position of all the rows that one team takes.
  bool is_down_columns = false;
  /// If not 0, a reduction of each so many neighbours: positions, or in a wide group channels. Each of them
  /// holds their total.
  std::int64_t subrow = 0;

  /// Whether its results belong to whole rows or segments, and not to slots.
  bool gives_totals() const { return node->op == dsl::Op::reduce && !is_down_columns && subrow == 0; }
};

/// A store in terms of a group's symbols.
struct GroupStore {
  Store store;
  Extents extents;
  /// The reduction for each of whose results it is made, or null if it is made for each element.
  /// There the row symbol stands for the row or segment.
  const dsl::Node* per_total_of = nullptr;
  /// Whether it is made after a team's last row. The row symbol then stands for the team.
  bool is_per_team = false;
};

class Family;

struct Group {
  const Family* family;
  /// A group runs after all those of lower levels.
  int level;
  /// A ragged group has one row. The length is that of the first stage.
  Extents extents;
  dsl::SegmentForm form = dsl::SegmentForm::dense;
  const dsl::Node* descriptor = nullptr;
  Dim segment_count = 0;
  /// The id or flag at each position, for the forms that have one.
  const Expr* key = nullptr;
  /// The buffer with the chunk summary of a `packed_info`.
  int summary = -1;
  /// The direction of a tile group. Empty until it has a stage that needs one.
  std::optional<bool> reverse = {};
  std::vector<Stage> stages = {};
  std::vector<GroupStore> stores = {};
  std::string reason = {};
  /// How many teams share the rows, if each takes several in turn.
  std::optional<Dim> teams = {};

  bool is_wide() const { return !is_narrow(extents.channels); }
  bool has_scan() const;
  /// Whether it makes any store for each element, and not only for totals.
  bool stores_elements() const;
  bool stores_totals() const;
  bool has_gaps() const { return is_counted(form); }
  /// Whether it has gaps, and no stage takes what lies there.
  bool stages_skip_gaps() const;
  /// Whether its elements need the totals of their rows or segments.
  bool reads_totals() const;
  bool takes_channels(const Dim& channels) const {
    return is_wide() ? channels == extents.channels : is_narrow(channels);
  }
};

/// For messages: the op that the user wrote, where that is known.
inline std::string users_op(const dsl::Node& node) { return node.origin ? node.origin->op : describe(node); }

/// Whether it is a dense reduction that may take its elements in any order.
bool is_free_total(const dsl::Node&);

/// Whether tiles must visit a collective's elements in reverse. Empty if either way will do.
std::optional<bool> direction_of(const dsl::Node& collective);

Store rewritten(ExprRewriter&, const Store&);

/// The values and data-dependent indices that these need.
Exprs roots_of(const ExprPool&, const Store&);
Exprs roots_of(const ExprPool&, const std::vector<Store>&);
Exprs roots_of(const ExprPool&, const Group&);

bool uses_fact(const ExprPool&, const Group&, dsl::SegmentFact);

/// The tensors that these expressions read from memory, each once.
dsl::Nodes nodes_read(const Exprs& roots);

}  // namespace kerf::codegen
