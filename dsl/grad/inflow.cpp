#include "dsl/grad/inflow.hpp"

#include <algorithm>
#include <map>

#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::dsl {
namespace {

/// Puts `step - 1` zeros between neighbours.
Value interleave_zeros(const Value& g, int axis, std::int64_t step) {
  if (step == 1) return g;
  Shape shape = g.shape();
  shape[axis] = shape[axis] * step;
  const Value spaced = reshape(extend(unsqueeze(g, axis + 1), axis + 1, 0, step - 1, 0), shape);
  return narrow(spaced, axis, 0, max(shape[axis] - step + 1, 0));
}

/// The patches, which ascend, each where it belongs in an axis of `length`, with zeros between them.
Value lay_out(const std::vector<Patch>& patches, const Dim& length,
              const std::function<Value(const Patch&)>& content) {
  const int axis = patches[0].axis;
  Values parts;
  Dim done = 0;
  const auto zeros_until = [&](const Dim& end, const Value& like) {
    Shape shape = like.shape();
    shape[axis] = end - done;
    if (end != done)
      parts.push_back(
          make({.op = Op::broadcast, .dtype = like.dtype(), .shape = shape}, {literal({}, like.dtype())}));
  };
  for (const Patch& patch : patches) {
    const Value part = content(patch);
    zeros_until(patch.start, part);
    parts.push_back(part);
    done = patch.end();
  }
  zeros_until(length, Value(parts.back()));
  return cat(parts, axis);
}

GapMask mask_of(const std::vector<Patch>& patches, const Shape& shape) {
  const int axis = patches[0].axis;
  GapMask common = patches[0].cotangent.live;
  Shape varying(shape.size(), 1);
  for (const Patch& patch : patches) {
    const GapMask& live = patch.cotangent.live;
    common = either(common, if_constant_along(live, axis));
    for (int other = 0; live && other < live->rank(); ++other) {
      if (live->size(other) != 1) varying[other] = shape[other];
    }
  }
  if (common || std::ranges::none_of(patches, [](const Patch& p) { return p.cotangent.live.has_value(); }))
    return common;
  return lay_out(patches, shape[axis], [&](const Patch& patch) {
    varying[axis] = patch.end() - patch.start;
    return broadcast_to(patch.cotangent.live.value_or(true), varying);
  });
}

}  // namespace

std::optional<Patch> patch_for(const Node& node, const Cotangent& g) {
  const int axis = node.axis;
  if (node.op == Op::select)
    return Patch{axis, node.dims[0], {unsqueeze(g.value, axis), g.live ? unsqueeze(*g.live, axis) : g.live}};
  if (node.op != Op::slice || node.step < 0) return std::nullopt;
  // An empty slice may start past the end.
  const Dim length = node.operands[0]->shape[axis];
  const Dim start = node.dims[0] + node.shape[axis] == length ? node.dims[0] : min(node.dims[0], length);
  const bool varies = g.live && !if_constant_along(g.live, axis);
  return Patch{axis,
               start,
               {interleave_zeros(g.value, axis, node.step),
                varies ? interleave_zeros(*g.live, axis, node.step) : g.live}};
}

void Inflow::add(const Cotangent& g) {
  whole_ = whole_ ? Cotangent{whole_->value + g.value, either(whole_->live, g.live)} : g;
}

std::optional<Cotangent> Inflow::total(const Node& node) {
  // Any value of the named sizes gives a guess at the order, which `join_disjoint` then proves.
  Substitution guess([](const Atom&) { return Dim(1 << 12); });
  std::multimap<std::pair<int, std::int64_t>, Patch> sorted;
  for (const Patch& patch : std::exchange(patches_, {}))
    sorted.emplace(std::pair(patch.axis, offset_of(guess(patch.start))), patch);
  for (const auto& entry : sorted) patches_.push_back(entry.second);
  while (!patches_.empty()) add(join_disjoint(node));
  return whole_;
}

Cotangent Inflow::join_disjoint(const Node& node) {
  std::vector<Patch> taken;
  std::vector<Patch> left;
  for (Patch& patch : patches_) {
    const bool follows =
        taken.empty() || (patch.axis == taken[0].axis && proves_at_most(taken.back().end(), patch.start));
    (follows ? taken : left).push_back(std::move(patch));
  }
  patches_ = std::move(left);
  return {lay_out(taken, node.shape[taken[0].axis], [](const Patch& patch) { return patch.cotangent.value; }),
          mask_of(taken, node.shape)};
}

}  // namespace kerf::dsl
