#include "codegen/fuse/locality.hpp"

#include <algorithm>

#include "codegen/families/family.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The result of a `least`, which is in shared memory from the start.
bool is_winners(const Node* node) { return node->op == Op::part && node->operands[0]->op == Op::least; }

Dim subrow_at(const Group& group, const Coordinates& at, std::int64_t length) {
  const Extents& own = group.extents;
  return group.is_wide() ? (at.row * own.length + at.position) * (own.channels / length) + at.channel / length
                         : at.row * (own.length / length) + at.position / length;
}

}  // namespace

AxisSplit::AxisSplit(const Node* node) : shape(node->shape) {
  const Node& along = node->op == Op::part ? *node->operands[0] : *node;
  position = is_total(node) && along.is_ragged() ? 1 : along.axis;
  channels = is_total(node) ? position : position + 1;
}

Coordinates AxisSplit::coordinates(std::span<const Dim> indices) const {
  return {flatten(indices.first(position), shape.first(position)),
          channels > position ? indices[position] : 0,
          flatten(indices.subspan(channels), shape.subspan(channels))};
}

Extents AxisSplit::extents() const {
  return {product(shape.first(position)), channels > position ? shape[position] : 1,
          product(shape.subspan(channels))};
}

Coordinates symbols_of(const Extents& extents) {
  return {row_symbol(extents.rows), position_symbol(extents.length), channel_symbol(extents.channels)};
}

bool is_total(const Node* node) { return node->op == Op::part && node->operands[0]->op == Op::reduce; }
Coordinates coordinates_of(const Source& source) {
  return AxisSplit(source.node).coordinates(source.indices);
}

const Stage* stage_of(const Group& group, const Node* part) {
  if (part->op != Op::part) return nullptr;
  const auto found = std::ranges::find(group.stages, part->operands[0], &Stage::node);
  return found == group.stages.end() ? nullptr : &*found;
}

Localiser::Localiser(ExprPool& pool, const Group& group, Coordinates own, const Node* per_total_of,
                     Replacement replace, Guard guard)
    : rewrite(pool, std::move(replace),
              [this](const Expr& old, Expr copy) { return visit(old, std::move(copy)); }),
      pool_(pool),
      group_(group),
      own_(std::move(own)),
      per_total_of_(per_total_of),
      guard_(std::move(guard)) {}

bool Localiser::fits() const {
  return is_local &&
         (!group_.family->keeps_rows || row_buffer_bytes(group_, buffered) <= max_row_buffer_bytes);
}

void Localiser::commit(Group& group) const {
  for (const Node* part : buffered)
    std::ranges::find(group.stages, part->operands[0], &Stage::node)->buffered.push_back(part);
}

const Expr* Localiser::visit(const Expr& old, Expr copy) {
  if (old.kind != ExprKind::read) return pool_.intern(std::move(copy));
  const Node* node = old.sources[0].node;
  if (!is_provided_by(group_, node)) {
    // A load that the group makes anyway needs no narrower guard.
    if (const Expr* same = pool_.find(copy); same && !guard_.empty() && is_used_by_stages(same)) return same;
    for (const Dim& condition : guard_) add_condition(copy.guard, condition);
    return pool_.intern(std::move(copy));
  }
  const Coordinates before = coordinates_of(old.sources[0]);
  const auto resolve = [&](Dim Coordinates::* which) {
    return anchor && before.*which == (*anchor).*which ? own_.*which : rewrite(before.*which);
  };
  return take(node,
              {resolve(&Coordinates::row), resolve(&Coordinates::position), resolve(&Coordinates::channel)},
              copy);
}

bool Localiser::is_used_by_stages(const Expr* x) const {
  return std::ranges::any_of(group_.stages, [&](const Stage& stage) {
    return std::ranges::count(post_order(stage.operands), x) > 0;
  });
}

bool Localiser::reaches_channel(const Node* node, const Dim& channel) const {
  if (group_.is_wide()) return node->op == Op::membership || channel == own_.channel;
  // A register is chosen at compile time, so the channel must be a constant once loops are unrolled.
  bool unrolled = true;
  for_each_symbol(channel, [&](const Atom& atom) {
    unrolled &= atom.kind == AtomKind::index && atom.slot == slot::channel;
  });
  return unrolled && proves_within(channel, AxisSplit(node).extents().channels);
}

/// An id that is held is that of the thread's own element.
bool Localiser::is_own_segment(const Dim& row) const {
  const Atom* symbol = as_atom(row);
  const Expr* id = symbol ? pool_.behind(*symbol) : nullptr;
  return id && id->kind == ExprKind::held && id->node->op == Op::membership &&
         id->node->fact == SegmentFact::id;
}

const Expr* Localiser::take(const Node* node, const Coordinates& at, const Expr& read) {
  const Stage* stage = stage_of(group_, node);
  if (stage) phase = std::max(phase, stage->phase + 1);
  Expr held{.kind = ExprKind::held, .dtype = read.dtype, .dims = {at.channel}, .node = node};
  if (stage && stage->subrow > 0) {
    is_local &= !per_total_of_ && at.row == subrow_at(group_, own_, stage->subrow);
    held.dims = {own_.channel};
    return pool_.intern(std::move(held));
  }
  // The elements of a ragged group all lie in its one row, whose number says nothing about their segments.
  const bool is_by_segment = is_total(node) && node->operands[0]->is_ragged() && !per_total_of_;
  is_local &=
      (is_by_segment ? is_own_segment(at.row) : at.row == own_.row) && reaches_channel(node, at.channel);
  if (is_total(node)) {
    // In a tile, only the thread at a segment's end has its total.
    if (!group_.family->owns_rows) {
      is_local &= per_total_of_ &&
                  std::ranges::find(group_.stages, per_total_of_, &Stage::node)->is_whole == stage->is_whole;
    }
  } else if (per_total_of_ || at.position != own_.position || is_winners(node)) {
    is_local &= group_.family->shares_results(group_) && stage;
    if (is_local && !is_winners(node) &&
        std::ranges::count(buffered, node) + std::ranges::count(stage->buffered, node) == 0)
      buffered.push_back(node);
    held.kind = ExprKind::buffered;
    held.dims.push_back(at.position);
    held.guard = read.guard;
    for (const Dim& condition : guard_) add_condition(held.guard, condition);
  }
  return pool_.intern(std::move(held));
}

bool is_provided_by(const Group& group, const Node* node) {
  if (node->op != Op::membership) return stage_of(group, node) != nullptr;
  return group.form == node->form && group.descriptor == node->descriptor() &&
         group.extents.length == node->shape[0];
}

bool try_add_stage(ExprPool& pool, Group& group, Stage stage) {
  Coordinates own = symbols_of(stage.extents);
  Replacement replace = [](const Atom&) { return std::nullopt; };
  if (stage.is_down_columns) {
    // Its positions are the group's rows, and its channels the group's positions.
    stage.extents = {group.extents.rows, group.extents.length, 1};
    own = symbols_of(stage.extents);
    replace = [own](const Atom& atom) -> std::optional<Dim> {
      if (atom.kind != AtomKind::index || (atom.slot != slot::position && atom.slot != slot::channel))
        return std::nullopt;
      return atom.slot == slot::position ? own.row : own.position;
    };
  } else if (stage.subrow > 0) {
    stage.extents = group.extents;
    own = symbols_of(stage.extents);
    replace = [row = subrow_at(group, own, stage.subrow),
               position = (group.is_wide() ? own.channel : own.position) %
                          stage.subrow](const Atom& atom) -> std::optional<Dim> {
      if (atom.kind != AtomKind::index || (atom.slot != slot::row && atom.slot != slot::position))
        return std::nullopt;
      return atom.slot == slot::row ? row : position;
    };
  } else if (stage.is_whole) {
    // Its one long row becomes the group's rows, laid end to end.
    stage.extents = {group.extents.rows, group.extents.length, stage.extents.channels};
    own = symbols_of(stage.extents);
    replace = [flat = own.row * group.extents.length + own.position](const Atom& atom) {
      return atom.kind == AtomKind::index && atom.slot == slot::position ? std::optional(flat) : std::nullopt;
    };
  }
  Localiser localiser(pool, group, own, nullptr, replace, {});
  for (const Expr*& operand : stage.operands) operand = localiser.rewrite(operand);
  stage.phase = localiser.phase;
  group.stages.push_back(std::move(stage));
  if (!localiser.fits()) {
    group.stages.pop_back();
    return false;
  }
  localiser.commit(group);
  return true;
}

}  // namespace kerf::codegen
