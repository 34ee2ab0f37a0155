#include "codegen/ir/masks.hpp"

#include <algorithm>
#include <ranges>

#include "codegen/ir/fold.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// More masks on one read would skip little more, and would make a long chain of `where`s slow to plan.
constexpr std::size_t most_masks = 4;

using IsMask = std::function<bool(const Mask&)>;

const Expr* without_conversion(const Expr* x) { return x->is(Function::convert) ? x->operands[0] : x; }

/// Adds the masks that follow from `whole`, looking through a few levels of logic.
void add_masks(std::vector<Mask>& masks, const Mask& whole, const IsMask& is_mask, int depth = 3) {
  const Expr& x = *whole.condition;
  if (is_mask(whole)) {
    if (masks.size() < most_masks && std::ranges::count(masks, whole) == 0) masks.push_back(whole);
  } else if (depth > 0 && x.is(whole.passes ? Function::bit_and : Function::bit_or)) {
    for (const Expr* part : x.operands) add_masks(masks, {part, whole.passes}, is_mask, depth - 1);
  } else if (depth > 0 && x.is(whole.passes ? Function::bit_or : Function::bit_and) &&
             x.operands[0] == x.operands[1]) {
    add_masks(masks, {x.operands[0], whole.passes}, is_mask, depth - 1);
  }
}

/// Adds the masks outside of which `x` is `fill`.
void add_masks_of_fill(std::vector<Mask>& masks, const Expr& x, const Expr* fill, const IsMask& is_mask,
                       int depth = 3) {
  if (depth == 0 || !x.is(Function::where)) return;
  for (const int side : {1, 2}) {
    if (x.operands[3 - side] != fill) continue;
    add_masks(masks, {x.operands[0], side == 1}, is_mask);
    add_masks_of_fill(masks, *x.operands[side], fill, is_mask, depth - 1);
  }
}

/// For each expression, the masks that all of its uses share. What a mask or an address needs has none.
MasksOfExprs shared_masks(const Exprs& roots, const IsMask& is_mask) {
  MasksOfExprs all;
  const auto use = [&](const Expr* x, const std::vector<Mask>& masks) {
    std::erase_if(all.try_emplace(x, masks).first->second,
                  [&](const Mask& mask) { return std::ranges::count(masks, mask) == 0; });
  };
  for (const Expr* root : roots) use(root, {});
  const Exprs order = post_order(roots);
  for (const Expr* x : std::views::reverse(order)) {
    const bool is_condition = is_mask({x, true}) || is_mask({x, false});
    // Two loaded masks could otherwise each wait for the other.
    if (is_condition) all.at(x).clear();
    const bool hands_down = x->kind == ExprKind::function && !is_condition;
    for (std::size_t i = 0; i < x->inputs.size(); ++i) {
      std::vector<Mask> masks = hands_down ? all.at(x) : std::vector<Mask>();
      if (x->is(Function::where) && i > 0) add_masks(masks, {x->operands[0], i == 1}, is_mask);
      // A choice does not matter where both of its sides are the same.
      if (x->is(Function::where) && i == 0) {
        for (const int side : {1, 2})
          add_masks_of_fill(masks, *x->operands[side], x->operands[3 - side], is_mask);
      }
      if (x->is(Function::bit_and) && x->dtype == boolean) add_masks(masks, {x->operands[1 - i]}, is_mask);
      use(x->inputs[i], masks);
    }
  }
  return all;
}

bool compares_index(const Expr& x, bool with_data) {
  if (x.is_late || (!x.is(Function::less) && !x.is(Function::less_equal))) return false;
  const std::optional<Dim> left = as_index(*x.operands[0]);
  const std::optional<Dim> right = as_index(*x.operands[1]);
  return (has_index(left.value_or(0)) || has_index(right.value_or(0))) && (with_data || (left && right));
}

bool is_offset(const Group& group, const Expr& x, const Dim& which) {
  const Expr& read = x.dtype == i64 ? *without_conversion(&x) : x;
  return read.kind == ExprKind::read && read.guard.empty() &&
         read.sources == std::vector<Source>{{group.descriptor, {which}}};
}

bool is_position(const Group& group, const Expr& x) {
  return x.kind == ExprKind::index && x.dims[0] == position_symbol(group.extents.length);
}

/// Whether it is false for every element of a tile that has no segment.
bool tests_membership(const Group& group, const Expr& x) {
  const auto is_fact = [](const Expr& held, SegmentFact fact) {
    return held.kind == ExprKind::held && held.node->op == Op::membership && held.node->fact == fact;
  };
  const bool tests_id = x.is(Function::less_equal) && as_index(*x.operands[0]) == Dim(0) &&
                        is_fact(*without_conversion(x.operands[1]), SegmentFact::id);
  return tests_id || is_fact(x, SegmentFact::inside) || tests_last_offset(group, x);
}

}  // namespace

bool reads_inside(const Expr& x) {
  if (x.kind != ExprKind::read || x.sources.size() != 1) return false;
  const Node& node = *x.sources[0].node;
  return node.op == Op::membership && node.fact == SegmentFact::inside;
}

MasksOfExprs find_limits(const Exprs& roots, bool from_data) {
  return shared_masks(roots, [&](const Mask& mask) {
    return compares_index(*mask.condition, from_data) ||
           (from_data && mask.passes && reads_inside(*mask.condition));
  });
}

bool tests_first_offset(const Group& group, const Expr& x) {
  return x.is(Function::less_equal) && is_offset(group, *x.operands[0], 0) &&
         is_position(group, *x.operands[1]);
}

bool tests_last_offset(const Group& group, const Expr& x) {
  return x.is(Function::less) && is_position(group, *x.operands[0]) &&
         is_offset(group, *x.operands[1], group.segment_count);
}

Exprs reads_in_gaps(const Group& group, const Exprs& roots) {
  const MasksOfExprs masks = shared_masks(
      roots, [&](const Mask& mask) { return mask.passes && tests_membership(group, *mask.condition); });
  Exprs reads = post_order(roots);
  std::erase_if(reads, [&](const Expr* x) { return x->kind != ExprKind::read || !masks.at(x).empty(); });
  return reads;
}

}  // namespace kerf::codegen
