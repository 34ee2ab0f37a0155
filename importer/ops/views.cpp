// The operators that show all of a tensor under another shape.
#include "kerf/views.hpp"

#include <algorithm>

#include "importer/shapes.hpp"
#include "importer/site.hpp"

namespace kerf::importer {
using dsl::fail;
namespace {

Value reshaped(const Site& site) {
  const Value& x = site[0];
  Shape shape = site.list("shape", 1);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 0 || site.flag("allowzero")) continue;
    if (axis >= x.rank())
      fail("size {} is 0, which copies the operand's, but that has rank {}", axis, x.rank());
    shape[axis] = x.size(axis);
  }
  Shape known = shape;
  std::ranges::replace(known, Dim(-1), Dim(1));
  checked(known);
  return reshape(x, shape);
}

Value flattened(const Site& site) {
  const int boundary = to_boundary(site.integer("axis", 1), site[0].rank());
  return merge_axes(merge_axes(site[0], boundary, site[0].rank()), 0, boundary);
}

Value squeezed(const Site& site) {
  Value x = site[0];
  const Shape given = site.find_list("axes", 1).value_or(Shape());
  const std::vector<int> axes = to_axes(given, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim size = x.size(axis);
    if (axes.empty() ? size == 1 : std::ranges::count(axes, axis) > 0) {
      x = dsl::conform(x, axis, 1);
      continue;
    }
    // The result's rank cannot depend on the run.
    if (axes.empty())
      x = dsl::require_nonnegative(x, max(size - 2, -size),
                                   to_string(size) + " != 1, as it is given no axes");
    shape.push_back(size);
  }
  return reshape(x, shape);
}

Value unsqueezed(const Site& site) {
  const Shape given = site.list("axes", 1);
  Shape shape = site[0].shape();
  const std::size_t rank = checked(Shape(shape.size() + given.size(), 1)).size();
  std::vector<int> axes = to_axes(given, static_cast<int>(rank));
  std::ranges::sort(axes);
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return reshape(site[0], shape);
}

Value transposed(const Site& site) {
  const Value& x = site[0];
  if (const auto order = site.find_list("perm", 1)) return permute(x, to_axes(*order, x.rank()));
  const std::vector<int> axes = all_axes(x.rank());
  return permute(x, {axes.rbegin(), axes.rend()});
}

/// It broadcasts both ways: a size of 1 in the list keeps the operand's.
Value expanded(const Site& site) {
  const Value wanted = broadcast_to(0, checked(site.list("shape", 1)));
  return dsl::broadcast_all(broadcastable({site[0], wanted}))[0];
}

Value tiled(const Site& site) {
  Value x = site[0];
  const Shape repeats = site.list("repeats", 1);
  if (std::ssize(repeats) != x.rank())
    fail("it has {} repeats for the shape {}", repeats.size(), to_string(x.shape()));
  for (int axis = 0; axis < std::ssize(repeats); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape shape = x.shape();
    shape.insert(shape.begin() + axis, repeats[axis]);
    x = merge_axes(broadcast_to(unsqueeze(x, axis), checked(shape)), axis, axis + 2);
  }
  return x;
}

/// Whether a block's elements are neighbours among the channels (CRD), rather than far apart (DCR).
bool has_blocks_innermost(const Site& site) { return site.choice("mode", {"DCR", "CRD"}) == "CRD"; }

Value depth_to_space(const Site& site) {
  const Shape from = with_rank(site[0], 4, 4, "operand").shape();
  const Dim block = site.amount("blocksize", 1);
  const Dim channels = from[1] / (block * block);
  const Value blocks =
      has_blocks_innermost(site)
          ? permute(reshape(site[0], {from[0], channels, block, block, from[2], from[3]}), {0, 1, 4, 2, 5, 3})
          : permute(reshape(site[0], {from[0], block, block, channels, from[2], from[3]}),
                    {0, 3, 4, 1, 5, 2});
  return reshape(blocks, {from[0], channels, from[2] * block, from[3] * block});
}

Value space_to_depth(const Site& site) {
  const Shape from = with_rank(site[0], 4, 4, "operand").shape();
  const Dim block = site.amount("blocksize", 1);
  const Value blocks =
      reshape(site[0], checked({from[0], from[1], from[2] / block, block, from[3] / block, block}));
  return merge_axes(
      has_blocks_innermost(site) ? permute(blocks, {0, 1, 3, 5, 2, 4}) : permute(blocks, {0, 3, 5, 1, 2, 4}),
      1, 4);
}

}  // namespace

Operators view_operators() {
  using namespace slots;
  return {
      {"DepthToSpace", 1, {any}, {"blocksize"}, one<depth_to_space>},
      {"DepthToSpace", 11, {any}, {"blocksize", "mode"}, one<depth_to_space>},
      {"Expand", 8, {any, sizes}, {}, one<expanded>},
      {"Flatten", 1, {any}, {"axis"}, one<flattened>},
      {"Reshape", 5, {any, sizes}, {}, one<reshaped>},
      {"Reshape", 14, {any, sizes}, {"allowzero"}, one<reshaped>},
      {"SpaceToDepth", 1, {any}, {"blocksize"}, one<space_to_depth>},
      {"SpaceToDepth", 28, {any}, {"blocksize", "mode"}, one<space_to_depth>},
      {"Squeeze", 1, {any}, {"axes"}, one<squeezed>},
      {"Squeeze", 13, {any, maybe(sizes)}, {}, one<squeezed>},
      {"Tile", 6, {any, sizes}, {}, one<tiled>},
      {"Transpose", 1, {any}, {"perm"}, one<transposed>},
      {"Unsqueeze", 1, {any}, {"axes"}, one<unsqueezed>},
      {"Unsqueeze", 13, {any, sizes}, {}, one<unsqueezed>},
  };
}

}  // namespace kerf::importer
