// Sums down the columns of what a group reads by rows, as the gradient of a norm's weight is.
//
// The group's teams take many rows in turn, and each leaves one row of partial sums. A small second
// reduction adds those up, so the operands are read once.
#pragma once
#include <deque>

#include "codegen/ir/context.hpp"
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

/// The graph's live nodes, with such sums and all that needs them last, so that they find their groups.
dsl::Nodes with_column_sums_last(const dsl::GraphData&);

/// Has the group make the stage's partial sums, if it can, and gives the stage that adds them up. The nodes
/// that stand for the partial sums go to `made`.
std::optional<Stage> try_add_column_sum(const Context&, Group&, const Stage&, std::deque<dsl::Node>& made);

}  // namespace kerf::codegen
