#include "codegen/passes/locality.hpp"

#include <algorithm>

#include "codegen/passes/invert.hpp"
#include "codegen/passes/selection.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A place in a tensor seen as [rows, length, channels]. A total has no position, and its row is its
/// row or segment.
struct Coordinates {
  Dim row = 0;
  Dim position = 0;
  Dim channel = 0;
};

Coordinates symbols_of(const Extents& extents) {
  return {row_symbol(extents.rows), position_symbol(extents.length), channel_symbol(extents.channels)};
}

bool is_total(const Node* node) { return node->op == Op::part && node->operands[0]->op == Op::reduce; }
/// The result of a `least`, which is in shared memory from the start.
bool is_winners(const Node* node) { return node->op == Op::part && node->operands[0]->op == Op::least; }

/// How the axes of a part or segment fact divide into rows, position and channels.
struct AxisSplit {
  explicit AxisSplit(const Node* node) : shape(node->shape) {
    const Node& along = node->op == Op::part ? *node->operands[0] : *node;
    position = is_total(node) && along.is_ragged() ? 1 : along.axis;
    channels = is_total(node) ? position : position + 1;
  }
  Coordinates coordinates(std::span<const Dim> indices) const {
    return {flatten(indices.first(position), shape.first(position)),
            channels > position ? indices[position] : 0,
            flatten(indices.subspan(channels), shape.subspan(channels))};
  }
  Extents extents() const {
    return {product(shape.first(position)), channels > position ? shape[position] : 1,
            product(shape.subspan(channels))};
  }
  std::span<const Dim> shape;
  std::size_t position;
  std::size_t channels;
};

Coordinates coordinates_of(const Source& source) {
  return AxisSplit(source.node).coordinates(source.indices);
}

const Stage* stage_of(const Group& group, const Node* part) {
  if (part->op != Op::part) return nullptr;
  const auto found = std::ranges::find(group.stages, part->operands[0], &Stage::node);
  return found == group.stages.end() ? nullptr : &*found;
}

Exprs reads_of(const Group& group, const Exprs& roots) {
  Exprs reads = post_order(roots);
  std::erase_if(reads, [&](const Expr* x) {
    return x->kind != ExprKind::read || !is_provided_by(group, x->sources[0].node);
  });
  return reads;
}

std::int64_t buffer_bytes(const Nodes& parts) {
  std::int64_t bytes = 0;
  for (const Node* part : parts)
    bytes += row_buffer_size(part) * static_cast<std::int64_t>(size_of(compute_type(part->dtype)));
  return bytes;
}

/// Rewrites the reads of a group's results for a consumer at `own`, noting whether all are within reach.
class Localiser {
 public:
  Localiser(ExprPool& pool, const Group& group, Coordinates own, const Node* per_total_of,
            Replacement replace, Guard guard)
      : rewrite(pool, std::move(replace),
                [this](const Expr& old, Expr copy) { return visit(old, std::move(copy)); }),
        pool_(pool),
        group_(group),
        own_(std::move(own)),
        per_total_of_(per_total_of),
        guard_(std::move(guard)) {}

  ExprRewriter rewrite;
  /// Before rewriting, the coordinates that are known to become `own`, even if the simplifier cannot tell.
  std::optional<Coordinates> anchor;
  bool is_local = true;
  int phase = 0;
  Nodes buffered;

  bool fits() const {
    return is_local && row_buffer_bytes(group_) + buffer_bytes(buffered) <= max_row_buffer_bytes;
  }

  void commit(Group& group) const {
    for (const Node* part : buffered)
      std::ranges::find(group.stages, part->operands[0], &Stage::node)->buffered.push_back(part);
  }

 private:
  const Expr* visit(const Expr& old, Expr copy) {
    if (old.kind != ExprKind::read) return pool_.intern(std::move(copy));
    const Node* node = old.sources[0].node;
    if (!is_provided_by(group_, node)) {
      // A load that the group makes anyway needs no narrower guard.
      if (const Expr* same = pool_.find(copy); same && !guard_.empty() && is_used_by_stages(same))
        return same;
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

  bool is_used_by_stages(const Expr* x) const {
    return std::ranges::any_of(group_.stages, [&](const Stage& stage) {
      return std::ranges::count(post_order(stage.operands), x) > 0;
    });
  }

  bool reaches_channel(const Node* node, const Dim& channel) const {
    if (group_.is_wide()) return node->op == Op::membership || channel == own_.channel;
    // A register is chosen at compile time, so the channel must be a constant once loops are unrolled.
    bool unrolled = true;
    for_each_symbol(channel, [&](const Atom& atom) {
      unrolled &= atom.kind == AtomKind::index && atom.slot == slot::channel;
    });
    return unrolled && proves_within(channel, AxisSplit(node).extents().channels);
  }

  const Expr* take(const Node* node, const Coordinates& at, const Expr& read) {
    const Stage* stage = stage_of(group_, node);
    if (stage) phase = std::max(phase, stage->phase + 1);
    is_local &= at.row == own_.row && reaches_channel(node, at.channel);
    Expr held{.kind = ExprKind::held, .dtype = read.dtype, .dims = {at.channel}, .node = node};
    if (is_total(node)) {
      // In a tile, only the thread at a segment's end has its total.
      if (group_.family == Family::tile) {
        is_local &=
            per_total_of_ &&
            std::ranges::find(group_.stages, per_total_of_, &Stage::node)->is_whole == stage->is_whole;
      }
    } else if (per_total_of_ || at.position != own_.position || is_winners(node)) {
      is_local &= group_.family == Family::row && !group_.is_wide();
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

  ExprPool& pool_;
  const Group& group_;
  Coordinates own_;
  const Node* per_total_of_;
  Guard guard_;
};

/// The read by which a store finds its thread.
struct Anchor {
  const Node* node;
  Coordinates at;
  /// Whether only its row and channel count: it is a total, or is read through a row buffer.
  bool by_row;
};

std::optional<Inverse> invert_read(const Shape& box, const Coordinates& from, const Extents& extents) {
  const Coordinates to = symbols_of(extents);
  if (auto inverse =
          invert(box, {{from.row, to.row}, {from.position, to.position}, {from.channel, to.channel}}))
    return inverse;
  const Shape shape{extents.rows, extents.length, extents.channels};
  return invert(box, {{flatten(Indices{from.row, from.position, from.channel}, shape),
                       flatten(Indices{to.row, to.position, to.channel}, shape)}});
}

/// Lays the axes along which the anchor is broadcast over a coordinate that the anchor does not have.
bool place_free_axes(const Group& group, const Piece& piece, const Anchor& anchor, Inverse& inverse,
                     GroupStore& placed) {
  std::vector<int> axes;
  Shape free;
  for (int axis = 0; axis < std::ssize(piece.extents); ++axis) {
    if (inverse.axes[axis] || piece.extents[axis] == 1) continue;
    axes.push_back(axis);
    free.push_back(piece.extents[axis]);
  }
  if (axes.empty()) return true;
  Extents& extents = placed.extents;
  Dim coordinate = 0;
  if (group.family == Family::row && anchor.by_row) {
    const Extents& row = stage_of(group, anchor.node)->extents;
    placed.per_total_of = nullptr;
    // Pieces of a row keep their places, so that they share the loads of the row's own elements.
    const Dim start = axes.size() == 1 ? piece.starts[axes[0]] : 0;
    const bool in_place = proves_at_most(start + product(free), row.length);
    extents.length = in_place ? row.length : product(free);
    if (!fits_row_family(extents) ||
        range_of(extents.length).high > std::max<std::int64_t>(2 * longest_row(group), 16))
      return false;
    coordinate = position_symbol(extents.length) - (in_place ? start : 0);
  } else {
    if (extents.channels != 1) return false;
    extents.channels = product(free);
    coordinate = channel_symbol(extents.channels);
  }
  add_condition(inverse.guard, coordinate);
  add_condition(inverse.guard, product(free) - 1 - coordinate);
  for (std::size_t i = 0; const Dim& index : unflatten(coordinate, free)) inverse.axes[axes[i++]] = index;
  return true;
}

bool try_anchor(ExprPool& pool, Group& group, const Piece& piece, const Anchor& anchor) {
  const Store& store = piece.stores[0];
  GroupStore placed{store, AxisSplit(anchor.node).extents(),
                    anchor.by_row ? anchor.node->operands[0] : nullptr};
  if (anchor.by_row) placed.extents.length = 1;
  const Extents anchor_extents = placed.extents;
  auto inverse = invert_read(piece.extents, anchor.at, anchor_extents);
  if (!inverse || !place_free_axes(group, piece, anchor, *inverse, placed)) return false;
  const bool own_channels = group.is_wide() ? placed.extents.channels == group.extents.channels
                                            : is_narrow(placed.extents.channels);
  if (!own_channels) return false;

  Indices axes;
  for (const auto& axis : inverse->axes) axes.push_back(axis.value_or(0));
  const Coordinates own = symbols_of(placed.extents);
  Localiser localiser(pool, group, own, placed.per_total_of, replace_axes(axes), inverse->guard);
  // A coordinate that the anchor lacks must match nothing.
  const Dim none = -1;
  localiser.anchor = {anchor.at.row, anchor.by_row ? none : anchor.at.position,
                      anchor_extents.channels == placed.extents.channels ? anchor.at.channel : none};
  placed.store = rewritten(localiser.rewrite, store);
  for (const Dim& condition : inverse->guard) add_condition(placed.store.guard, condition);
  if (!localiser.fits()) return false;
  localiser.commit(group);
  group.stores.push_back(std::move(placed));
  return true;
}

}  // namespace

Extents extents_around(const Shape& shape, int axis) {
  const std::span<const Dim> all(shape);
  return {product(all.first(axis)), shape[axis], product(all.subspan(axis + 1))};
}

bool fits_row_family(const Extents& extents) {
  const std::int64_t longest = range_of(extents.length).high;
  return longest <= (is_narrow(extents.channels)
                         ? max_row_elements / std::max<std::int64_t>(offset_of(extents.channels), 1)
                         : max_column_length);
}

std::int64_t longest_row(const Group& group) {
  std::int64_t longest = 1;
  for (const Stage& stage : group.stages) longest = std::max(longest, range_of(stage.extents.length).high);
  for (const GroupStore& store : group.stores)
    longest = std::max(longest, range_of(store.extents.length).high);
  return longest;
}

std::int64_t row_buffer_size(const Node* part) {
  const Extents extents = AxisSplit(part).extents();
  return std::max<std::int64_t>(range_of(extents.length).high * offset_of(extents.channels), 1);
}

std::int64_t row_buffer_bytes(const Group& group) {
  std::int64_t bytes = selection_bytes(group);
  for (const Stage& stage : group.stages) bytes += buffer_bytes(stage.buffered);
  return bytes;
}

bool is_provided_by(const Group& group, const Node* node) {
  if (node->op != Op::membership) return stage_of(group, node) != nullptr;
  return group.form == node->form && group.descriptor == node->descriptor() &&
         group.extents.length == node->shape[0];
}

bool try_add_stage(ExprPool& pool, Group& group, Stage stage) {
  Coordinates own = symbols_of(stage.extents);
  Replacement replace = [](const Atom&) { return std::nullopt; };
  if (stage.is_whole) {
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

bool try_add_store(ExprPool& pool, Group& group, const Piece& piece) {
  std::vector<Anchor> anchors;
  for (const Expr* read : reads_of(group, roots_of(pool, piece.stores))) {
    const Node* node = read->sources[0].node;
    Coordinates at = coordinates_of(read->sources[0]);
    // A read under a guard may be out of range, and then no thread would store its element.
    if (read->guard.empty()) anchors.push_back({node, at, is_total(node)});
    const Extents extents = AxisSplit(node).extents();
    at.position = 0;
    if (group.family == Family::row && proves_within(at.row, extents.rows) &&
        proves_within(at.channel, extents.channels)) {
      anchors.push_back({node, at, true});
    }
  }
  // A result per element says more about where a store belongs than a row does.
  std::ranges::stable_sort(anchors, {}, &Anchor::by_row);
  return std::ranges::any_of(anchors,
                             [&](const Anchor& anchor) { return try_anchor(pool, group, piece, anchor); });
}

std::optional<Piece> empty_totals_piece(ExprPool& pool, const Group& group, const Piece& piece,
                                        const std::function<const Expr*(const Node* part)>& identity) {
  const Node* reduction = group.stores.back().per_total_of;
  if (!reduction || group.family != Family::tile) return std::nullopt;
  const Dim& length = reduction->values()[0]->shape[reduction->axis];
  if (!reduction->is_ragged() && proves_less(0, length)) return std::nullopt;

  ExprRewriter rewrite(
      pool, [](const Atom&) { return std::nullopt; },
      [&](const Expr& old, Expr copy) {
        const bool is_result = old.kind == ExprKind::read && is_provided_by(group, old.sources[0].node);
        return is_result ? identity(old.sources[0].node) : pool.intern(std::move(copy));
      });
  Piece empty = piece;
  empty.purpose = "empty totals";
  Store& store = empty.stores[0];
  store = rewritten(rewrite, store);
  if (!reduction->is_ragged()) {
    empty.needed = 1 - min(length, 1);
    return empty;
  }
  const Exprs reads = reads_of(group, roots_of(pool, piece.stores));
  const Dim segment =
      coordinates_of(
          (*std::ranges::find_if(reads, [](const Expr* x) { return x->guard.empty(); }))->sources[0])
          .row;
  const DType type = group.descriptor->dtype;
  const auto entry = [&](Indices indices) {
    return pool.intern(
        {.kind = ExprKind::read, .dtype = type, .sources = {{group.descriptor, std::move(indices)}}});
  };
  const Exprs sides = group.form == SegmentForm::offsets ? Exprs{entry({segment + 1}), entry({segment})}
                                                         : Exprs{entry({segment, 1}), pool.literal({}, type)};
  store.guard.push_back(ExprPool::condition_for(pool.apply(Function::less_equal, boolean, sides)));
  return empty;
}

}  // namespace kerf::codegen
