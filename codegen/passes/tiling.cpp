#include "codegen/passes/tiling.hpp"

#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;

Tiling make_tiling(const Group& group, const Layout& layout) {
  const Dim positions = group.extents.rows * group.extents.length;
  const Dim tiles = ceil_div(positions, layout.positions());
  const Dim slices =
      group.is_wide() ? ceil_div(group.extents.channels, layout.channels * layout.channel_lanes) : 1;
  const bool carries = !group.stages.empty() && range_of(tiles).high > 1;
  // Each level of the tree has a node for each full group of the level below.
  Tiling tiling{positions, tiles, slices, carries, tiles + tiles / (layout.lanes() - 1), {}, carries ? 1 : 0};
  for (const Batch& batch : carries ? make_batches(group) : std::vector<Batch>()) {
    tiling.tree_offsets.push_back(tiling.carry_words);
    tiling.carry_words = tiling.carry_words + slices * tiling.nodes_per_slice * layout.channel_lanes *
                                                  state_words(group, layout, batch);
  }
  return tiling;
}

}  // namespace kerf::codegen
