// The rules by which a group takes one more stage or store.
#pragma once
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

bool has_same_axis(const Group&, const Group&);
bool has_room_for(const ExprPool&, const Group&, const Piece&);
/// Why the stage cannot join the group, or nothing once it has. `alone` is the group that it would start.
std::optional<std::string> join_group(ExprPool&, Group&, Stage, const Group& alone);

}  // namespace kerf::codegen
