// Puts the stages of a group that need nothing of each other into one tuple.
#pragma once
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

enum class BatchKind : std::uint8_t {
  scan,
  /// One total for the whole team.
  total,
  /// A total for each row or segment that ends in a tile. No stage can read these, so they come last.
  walk,
  /// A total for each position, over the rows that a team takes.
  column,
  /// A total for each part of a row, in all of its slots.
  subrow,
  /// A `least`, always alone in its batch.
  select,
};

/// Stages that are combined as one tuple, with one pass through the warp and one carry.
struct Batch {
  std::vector<const Stage*> stages;
  BatchKind kind;
  const dsl::Collective& mode() const { return stages[0]->node->collective; }
  bool commutes() const;
  int phase() const { return kind == BatchKind::walk ? INT32_MAX : stages[0]->phase; }
};
/// In the order in which they run.
std::vector<Batch> make_batches(const Group&);
/// The number of the batch that gives this part.
int batch_of(const std::vector<Batch>&, const dsl::Node* part);

/// The dtype in which a part of a batch's state is held: none is narrower than a register.
DType state_type(DType);

}  // namespace kerf::codegen
