// Fusion by axis: puts each collective and each store into a group, in the graph's order.
//
// A consumer joins the latest group that it reads from, if the rules of that group's family allow;
// else it starts one a level later, and what it reads goes through memory. Whatever reads no
// collective in place becomes a piece of a map.
#pragma once
#include "codegen/families/sort/sort_steps.hpp"
#include "codegen/fuse/family_choices.hpp"
#include "codegen/ir/context.hpp"
#include "codegen/ir/group.hpp"
#include "codegen/ir/memory.hpp"
#include "codegen/request.hpp"

namespace kerf::codegen {

struct MapPiece {
  Piece piece;
  int level;
  std::string reason;
  /// Whether nothing in the graph reads what it stores, so that it could run at any later level.
  bool is_final = false;
};

/// The least start and greatest end of each chunk of a `packed_info`, which tiles search instead of it.
struct Summary {
  const dsl::Node* descriptor;
  int buffer;
  int level;
};
inline constexpr std::int64_t summary_fan_out = 64;

struct Fusion {
  std::deque<Group> groups;
  std::vector<MapPiece> pieces;
  std::vector<Summary> summaries;
  /// Those that stand for values which the graph lacks.
  std::deque<dsl::Node> nodes;
  std::vector<SortStep> sort_steps;
  /// For each update, the workspace buffer that has its next value.
  std::vector<int> next_values;
};

Fusion fuse(const Context&, FamilyChoices&);

}  // namespace kerf::codegen
