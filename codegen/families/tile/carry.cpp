#include "codegen/families/tile/carry.hpp"

#include "codegen/emit/routine.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// For each word of a wide batch's state, which of the thread's channels it belongs to.
std::string channels_of_words(const Layout& layout, const Batch& batch) {
  std::vector<std::string> channels;
  for (const Stage* stage : batch.stages) {
    for (const Node* value : stage->node->values()) {
      for (int channel = 0; channel < layout.channels; ++channel)
        channels.insert(channels.end(), words_of(value->dtype), std::to_string(channel));
    }
  }
  return join(channels, ", ");
}

/// The columns of this slice's nodes. Only the last slice can have idle lanes.
std::string columns(Arguments& arguments, const Dim& channels, const Layout& layout, const Tiling& tiling) {
  const int most = layout.slice_columns();
  if (channels % layout.slice_width() == 0) return std::to_string(most);
  const std::string all = arguments.size(channels / layout.column_width());
  if (tiling.slices == 1) return fmt::format("int({})", all);
  return fmt::format("int(minimum<i64>({} - i64(slice) * {}, {}))", all, most, most);
}

}  // namespace

std::string ticket_counter(Arguments& arguments, const ScheduledGroup& scheduled) {
  return carry_word(arguments, scheduled, 0);
}

std::string carry_of(Arguments& arguments, const ScheduledGroup& scheduled, const Tiling& tiling,
                     const Batch& batch, int number) {
  if (!tiling.carries) return "NoCarry{}";
  const Group& group = *scheduled.group;
  const Layout& layout = scheduled.layout;
  const std::string tree = carry_word(arguments, scheduled, tiling.tree_offsets[number]);
  if (!group.is_wide())
    return fmt::format("Carry<{}>{{{}, step, u32({})}}", layout.fan_out, tree, arguments.size(tiling.tiles));
  const Dim per_slice = tiling.nodes_per_slice * layout.channel_lanes * state_words(group, layout, batch);
  const bool is_apart = !layout.channels_adjoin && layout.channels > 1;
  return fmt::format("Carry<{}{}>{{{} + i64(slice) * {}, step, u32({}), {}}}", layout.fan_out,
                     is_apart ? fmt::format(", Apart<{}>", channels_of_words(layout, batch)) : "", tree,
                     arguments.size(per_slice), arguments.size(tiling.tiles),
                     columns(arguments, group.extents.channels, layout, tiling));
}

}  // namespace kerf::codegen
