// Which family takes the collectives along each axis. The planner fuses a graph with several such choices,
// and keeps the one that costs least.
#pragma once
#include "codegen/ir/group.hpp"
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

class FamilyChoices {
 public:
  /// Without `may_need_rows`, no family is taken that some sizes would slow down.
  explicit FamilyChoices(bool may_need_rows = true) : may_need_rows_(may_need_rows) {}

  struct Choice {
    const dsl::Node* descriptor;
    Extents extents;
    /// Those that fit the first collective that was met along this axis.
    std::vector<const Family*> candidates;
    const Family* taken;
  };
  /// The axes for which more than one family would do, as fusion meets them.
  std::vector<Choice> open;

  const Family* choose(const Request&, const dsl::Node&, const Extents&);

 private:
  bool may_need_rows_;
};

}  // namespace kerf::codegen
