#include "codegen/families/tile/tiling.hpp"

#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;

Tiling make_tiling(const Group& group, const Layout& layout) {
  const Dim positions = group.extents.rows * group.extents.length;
  const Dim tiles = ceil_div(positions, layout.positions());
  const Dim slices = group.is_wide() ? ceil_div(group.extents.channels, layout.slice_width()) : 1;
  const bool carries = !group.stages.empty() && range_of(tiles).high > 1;
  // Each tile but the last has a node, and so has each full group of nodes, one level up.
  const Dim leaves = max(tiles - 1, 0);
  Tiling tiling{positions, tiles,          slices, carries, leaves + leaves / (layout.fan_out - 1),
                {},        carries ? 1 : 0};
  for (const Batch& batch : carries ? make_batches(group) : std::vector<Batch>()) {
    tiling.tree_offsets.push_back(tiling.carry_words);
    const std::int64_t words = state_words(group, layout, batch);
    const Dim of_all_channels = group.is_wide() ? group.extents.channels * (words / layout.channels) : words;
    tiling.carry_words = tiling.carry_words + tiling.nodes_per_slice * of_all_channels;
  }
  // Idle channels read on past the last node.
  if (carries && group.is_wide()) tiling.carry_words = tiling.carry_words + layout.slice_width();
  return tiling;
}

}  // namespace kerf::codegen
