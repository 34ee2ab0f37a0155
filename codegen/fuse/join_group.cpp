#include "codegen/fuse/join_group.hpp"

#include "codegen/families/family.hpp"
#include "codegen/fuse/locality.hpp"
#include "codegen/plan.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

// Limits that keep one kernel's registers and compile time in hand.
constexpr std::size_t max_stages = 12;
constexpr std::int64_t max_state_words = 32;
constexpr std::size_t max_stores = 24;
constexpr std::size_t max_group_ops = 1200;

std::int64_t state_words(const Stage& stage) {
  std::int64_t words = 0;
  for (const Node* value : stage.node->values()) words += words_of(value->dtype);
  return words *
         (is_narrow(stage.extents.channels) ? offset_of(stage.extents.channels) : max_narrow_channels);
}

bool has_room(const ExprPool& pool, const Group& group, const Exprs& more) {
  return post_order(roots_of(pool, group)).size() + post_order(more).size() <= max_group_ops;
}

}  // namespace

bool has_same_axis(const Group& a, const Group& b) {
  return a.family == b.family && a.form == b.form && a.descriptor == b.descriptor &&
         a.extents.rows == b.extents.rows && a.extents.length == b.extents.length &&
         a.takes_channels(b.extents.channels);
}

bool has_room_for(const ExprPool& pool, const Group& group, const Piece& piece) {
  return group.stores.size() < max_stores && has_room(pool, group, roots_of(pool, piece.stores));
}

std::optional<std::string> join_group(ExprPool& pool, Group& group, Stage stage, const Group& alone) {
  const Node& node = *stage.node;
  if (!stage.is_down_columns && !group.stages.empty() && !has_same_axis(group, alone) &&
      group.family->reduces_subrows(group, node))
    stage.subrow = offset_of(stage.extents.length);
  if (!stage.is_down_columns && stage.subrow == 0 && !has_same_axis(group, alone)) {
    const bool same_rows =
        group.family->keeps_rows && alone.family == group.family && group.extents.rows == alone.extents.rows;
    stage.is_whole = !group.family->owns_rows && node.op == Op::reduce && !node.is_ragged() &&
                     stage.extents.rows == 1 && !group.is_wide() &&
                     stage.extents.length == group.extents.rows * group.extents.length;
    if (!(same_rows || stage.is_whole) || !group.takes_channels(stage.extents.channels))
      return "runs along another axis";
  }
  const std::optional<bool> reverse = direction_of(node);
  if (!group.family->owns_rows && group.reverse && reverse && group.reverse != reverse)
    return "runs the other way, and a tile waits only on earlier ones";
  std::int64_t words = state_words(stage);
  for (const Stage& other : group.stages) words += state_words(other);
  if (group.stages.size() >= max_stages || words > max_state_words || !has_room(pool, group, stage.operands))
    return "would make the kernel too large";
  if (!try_add_stage(pool, group, std::move(stage)))
    return "reads a result that another thread or tile holds";
  return std::nullopt;
}

}  // namespace kerf::codegen
