#include "codegen/fuse/attach_store.hpp"

#include <algorithm>

#include "codegen/families/family.hpp"
#include "codegen/families/histogram/histogram.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "codegen/fuse/invert.hpp"
#include "codegen/fuse/locality.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

Exprs reads_of(const Group& group, const Exprs& roots) {
  Exprs reads = post_order(roots);
  std::erase_if(reads, [&](const Expr* x) {
    return x->kind != ExprKind::read || !is_provided_by(group, x->sources[0].node);
  });
  return reads;
}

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
  if (group.family->owns_rows && !group.descriptor && anchor.by_row) {
    const Extents& row = stage_of(group, anchor.node)->extents;
    placed.per_total_of = nullptr;
    // Pieces of a row keep their places, so that they share the loads of the row's own elements.
    const Dim start = axes.size() == 1 ? piece.starts[axes[0]] : 0;
    const bool is_short_lookup =
        !is_total(anchor.node) && group.family->keeps_rows && proves_at_most(2 * product(free), row.length);
    const bool in_place = proves_at_most(start + product(free), row.length) && !is_short_lookup;
    extents.length = in_place ? row.length : product(free);
    const bool is_small = group.family->keeps_rows && fits_row_family(extents) &&
                          range_of(extents.length).high <= std::max<std::int64_t>(2 * longest_row(group), 16);
    if (!in_place && !is_small) return false;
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
  if (!group.takes_channels(placed.extents.channels)) return false;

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

/// Takes the piece for a reshape of the group's elements, or of every `spacing`th of them.
bool try_in_order(ExprPool& pool, Group& group, const Piece& piece, std::int64_t spacing) {
  const Extents& extents = group.extents;
  const Dim row_elements = extents.length * extents.channels;
  if (!group.family->owns_rows || (group.descriptor && longest_subrow(group) == 0) ||
      product(piece.extents) * spacing != extents.rows * row_elements)
    return false;
  const Coordinates own = symbols_of(extents);
  const Dim flat = own.row * row_elements + own.position * extents.channels + own.channel;
  Localiser localiser(pool, group, own, nullptr, replace_axes(unflatten(flat / spacing, piece.extents)), {});
  const Dim number = flatten(axis_symbols(piece.extents), piece.extents) * spacing;
  localiser.anchor = {number / row_elements, -1, -1};
  GroupStore placed{rewritten(localiser.rewrite, piece.stores[0]), extents};
  add_condition(placed.store.guard, -((group.is_wide() ? own.channel : own.position) % spacing));
  if (!localiser.fits()) return false;
  localiser.commit(group);
  group.stores.push_back(std::move(placed));
  return true;
}

}  // namespace

bool try_add_store(ExprPool& pool, Group& group, const Piece& piece) {
  if (is_histogram(piece)) return false;
  std::vector<Anchor> anchors;
  std::vector<std::int64_t> spacings{1};
  for (const Expr* read : reads_of(group, roots_of(pool, piece.stores))) {
    const Node* node = read->sources[0].node;
    if (const Stage* stage = stage_of(group, node); stage && stage->subrow > 0) {
      spacings.push_back(stage->subrow);
      continue;
    }
    Coordinates at = coordinates_of(read->sources[0]);
    // A read under a guard may be out of range, and then no thread would store its element.
    if (read->guard.empty()) anchors.push_back({node, at, is_total(node)});
    const Extents extents = AxisSplit(node).extents();
    at.position = 0;
    if (group.family->owns_rows && !group.descriptor && proves_within(at.row, extents.rows) &&
        proves_within(at.channel, extents.channels)) {
      anchors.push_back({node, at, true});
    }
  }
  // A result per element says more about where a store belongs than a row does.
  std::ranges::stable_sort(anchors, {}, &Anchor::by_row);
  return std::ranges::any_of(anchors,
                             [&](const Anchor& anchor) { return try_anchor(pool, group, piece, anchor); }) ||
         std::ranges::any_of(spacings,
                             [&](std::int64_t spacing) { return try_in_order(pool, group, piece, spacing); });
}

bool try_add_store_beside(const Context& context, Group& group, const Piece& piece) {
  const Extents& own = group.extents;
  if (group.descriptor || product(piece.extents) != own.rows * own.length * own.channels) return false;
  const Coordinates at = symbols_of(own);
  const Dim flat = (at.row * own.length + at.position) * own.channels + at.channel;
  ExprRewriter rewrite(context.pool, replace_axes(unflatten(flat, piece.extents)),
                       [&](const Expr&, Expr copy) { return context.pool.intern(std::move(copy)); });
  const Store store = rewritten(rewrite, piece.stores[0]);
  if (!shares_a_stream(context, group, roots_of(context.pool, store))) return false;
  group.stores.push_back({store, own});
  return true;
}

bool scatters_elements(const Context& context, const Group& group, const GroupStore& placed) {
  const auto& [rows, length, channels] = placed.extents;
  const Request& request = context.request;
  if (placed.per_total_of || !context.pool.behind(placed.store.indices).empty() ||
      request.typical(rows * length * channels) < request.policy().large_job_elements)
    return false;
  const auto step = [&](int slot) {
    return step_along(request, placed.store.indices, context.memory[placed.store.buffer].shape, slot);
  };
  if (group.is_wide())
    return step(slot::channel) > max_narrow_channels && request.typical(length) > max_column_length;
  const bool lanes_can_cross = group.family->keeps_rows && longest_row(group) <= max_crossed_length;
  return step(slot::row) == 1 && step(slot::position) > 2 * max_narrow_channels && !lanes_can_cross;
}

bool shares_a_stream(const Context& context, const Group& group, const Exprs& roots) {
  const Exprs own = post_order(roots_of(context.pool, group));
  const Dim elements = group.extents.rows * group.extents.length * group.extents.channels;
  return std::ranges::any_of(post_order(roots), [&](const Expr* x) {
    return x->kind == ExprKind::read && std::ranges::count(own, x) > 0 &&
           4 * context.request.typical(product(x->sources[0].node->shape)) >=
               context.request.typical(elements);
  });
}

std::optional<Piece> empty_totals_piece(ExprPool& pool, const Group& group, const Piece& piece,
                                        const std::function<const Expr*(const Node* part)>& identity) {
  const Node* reduction = group.stores.back().per_total_of;
  if (!reduction || group.family->owns_rows) return std::nullopt;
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
