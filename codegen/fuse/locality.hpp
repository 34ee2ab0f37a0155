// Decides whether a stage or a store can take the results that it reads from a group's own
// registers and shared memory, and if so rewrites it in the group's coordinates.
#pragma once
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

/// A place in a tensor seen as [rows, length, channels]. A total has no position, and its row is its
/// row or segment.
struct Coordinates {
  Dim row = 0;
  Dim position = 0;
  Dim channel = 0;
};

/// How the axes of a part or segment fact divide into rows, position and channels.
struct AxisSplit {
  explicit AxisSplit(const dsl::Node*);
  Coordinates coordinates(std::span<const Dim> indices) const;
  Extents extents() const;

  std::span<const Dim> shape;
  std::size_t position;
  std::size_t channels;
};

Coordinates symbols_of(const Extents&);
Coordinates coordinates_of(const Source&);
bool is_total(const dsl::Node*);
/// Null if the node is no part of one of the group's stages.
const Stage* stage_of(const Group&, const dsl::Node* part);

/// Whether `node` is a part of one of the group's stages, or a fact about its segments.
bool is_provided_by(const Group&, const dsl::Node* node);

/// Rewrites the reads of a group's results for a consumer at `own`, noting whether all are within reach.
class Localiser {
 public:
  Localiser(ExprPool&, const Group&, Coordinates own, const dsl::Node* per_total_of, dsl::Replacement, Guard);

  ExprRewriter rewrite;
  /// Before rewriting, the coordinates that are known to become `own`, even if the simplifier cannot tell.
  std::optional<Coordinates> anchor;
  bool is_local = true;
  int phase = 0;
  dsl::Nodes buffered;

  bool fits() const;
  /// Gives the group the row buffers that the rewritten reads need.
  void commit(Group&) const;

 private:
  const Expr* visit(const Expr& old, Expr copy);
  bool is_used_by_stages(const Expr*) const;
  bool reaches_channel(const dsl::Node*, const Dim& channel) const;
  bool is_own_segment(const Dim& row) const;
  const Expr* take(const dsl::Node*, const Coordinates& at, const Expr& read);

  ExprPool& pool_;
  const Group& group_;
  Coordinates own_;
  const dsl::Node* per_total_of_;
  Guard guard_;
};

/// Adds the stage, if all that it reads of the group is within reach.
bool try_add_stage(ExprPool&, Group&, Stage);
}  // namespace kerf::codegen
