#include "runtime/arguments/sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "runtime/access.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/program/profiles.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
using namespace dsl;
namespace {

std::set<int> slots_in(const std::vector<Dim>& dims) {
  std::set<int> slots;
  for (const Dim& dim : dims) for_each_symbol(dim, [&](const Atom& atom) { slots.insert(atom.slot); });
  return slots;
}

bool is_linear_in(const Dim& x, const Dim& size) {
  const Atom& atom = *as_atom(size);
  const auto linear = linear_in(x, atom);
  return linear && !slots_in({linear->slope, linear->rest}).contains(atom.slot);
}

bool contains(const codegen::SizeBounds& bounds, std::int64_t size) {
  return bounds.range.low <= size && size <= bounds.range.high;
}

}  // namespace

SizeSolver::SizeSolver(const GraphData& graph, std::vector<codegen::Request> requests)
    : graph_(graph), requests_(std::move(requests)), is_used_(graph.declarations.size_names.size()) {
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
    const Shape& shape = graph.inputs[input].node->shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].constant()) continue;
      Clue& clue = clues_.emplace_back(Clue{input, axis, {}});
      for (const int slot : slots_in({shape[axis]})) {
        clue.sizes.emplace_back(
            slot, is_linear_in(shape[axis], size_symbol(slot, graph.declarations.size_names[slot])));
        is_used_[slot] = true;
      }
    }
  }
  std::unordered_multimap<std::uint64_t, const Node*> seen;
  std::vector<Dim> used;
  for (const Node* node : graph.live_nodes()) {
    for (const auto* dims : {&node->shape, &node->dims}) used.insert(used.end(), dims->begin(), dims->end());
    if (node->op != Op::assume || node->condition >= Condition::descriptor) continue;
    const auto [first, last] = seen.equal_range(hash(node->dims[0]));
    const auto same = [&](const auto& other) {
      return other.second->dims == node->dims && other.second->condition == node->condition;
    };
    if (std::any_of(first, last, same)) continue;
    seen.emplace(hash(node->dims[0]), node);
    conditions_.push_back(node);
  }
  for (const int slot : slots_in(used)) is_used_[slot] = true;
  for (const Node& condition : graph.declarations.implied_conditions) conditions_.push_back(&condition);
}

bool SizeSolver::use_clue(const Clue& clue, const std::vector<const View*>& inputs, Sizes& sizes) const {
  const auto is_unknown = [&](const auto& size) { return sizes[size.first] == unknown; };
  if (!inputs[clue.input] || std::ranges::count_if(clue.sizes, is_unknown) != 1) return false;
  const auto [slot, is_linear] = *std::ranges::find_if(clue.sizes, is_unknown);
  if (!is_linear) return false;
  const auto& [name, node] = graph_.inputs[clue.input];
  const auto at = [&, slot = slot, dim = node->shape[clue.axis]](std::int64_t value) {
    sizes[slot] = value;
    return dsl::evaluate(dim, sizes);
  };
  const Sizes& shape = Access::shape(*inputs[clue.input]);
  const std::int64_t base = at(0);
  const std::int64_t slope = at(1) - base;
  const std::int64_t excess = shape[clue.axis] - base;
  if (slope != 0 && (excess % slope != 0 || excess / slope < 0)) {
    throw ArgumentError(fmt::format("input {} has shape {}, which is {} for no value of {}", quote(name),
                                    shape_text(shape), to_string(node->shape),
                                    graph_.declarations.size_names[slot]));
  }
  sizes[slot] = slope == 0 ? unknown : excess / slope;
  return slope != 0;
}

std::string SizeSolver::describe(int slot, const Sizes& sizes) const {
  const std::string value = fmt::format("{} = {}", graph_.declarations.size_names[slot], sizes[slot]);
  const auto clue = std::ranges::find_if(
      clues_, [&](const Clue& c) { return c.sizes.size() == 1 && c.sizes[0].first == slot; });
  return clue == clues_.end() ? value
                              : fmt::format("input {} has {}", quote(graph_.inputs[clue->input].name), value);
}

std::string SizeSolver::describe(const std::vector<Dim>& dims, const Sizes& sizes) const {
  std::vector<std::string> parts;
  for (const int slot : slots_in(dims)) parts.push_back(describe(slot, sizes));
  return join(parts, " and ");
}

void SizeSolver::check_shapes(const std::vector<const View*>& inputs, const Sizes& sizes) const {
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const auto& [name, node] = graph_.inputs[input];
    const Sizes& shape = Access::shape(*inputs[input]);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (dsl::evaluate(node->shape[axis], sizes) == shape[axis]) continue;
      const std::string why = describe({node->shape[axis]}, sizes);
      throw ArgumentError(fmt::format("input {} has shape {}, but the graph says {}{}", quote(name),
                                      shape_text(shape), to_string(node->shape),
                                      why.empty() ? "" : ", and " + why));
    }
  }
}

std::size_t SizeSolver::choose_profile(const Sizes& sizes) const {
  const auto misfit = [&](const codegen::Request& request) {
    int slot = 0;
    while (slot < std::ssize(sizes) && (sizes[slot] == unknown || contains(request.sizes[slot], sizes[slot])))
      ++slot;
    return slot;
  };
  for (std::size_t profile = 0; profile < requests_.size(); ++profile) {
    if (misfit(requests_[profile]) == std::ssize(sizes)) return profile;
  }
  std::set<int> slots;
  for (const codegen::Request& request : requests_) slots.insert(misfit(request));
  std::vector<std::string> values;
  std::vector<std::string> limits;
  for (const int slot : slots) {
    std::vector<std::string> ranges;
    ranges.reserve(requests_.size());
    for (const codegen::Request& request : requests_) ranges.push_back(range_text(request.sizes[slot]));
    values.push_back(describe(slot, sizes));
    limits.push_back(graph_.declarations.size_names[slot] + ": " + join(ranges, ", "));
  }
  throw ArgumentError(
      fmt::format("{}, outside every profile ({})", join(values, " and "), join(limits, "; ")));
}

void SizeSolver::learn(const std::vector<const View*>& inputs, Sizes& sizes) const {
  for (bool learned = true; learned && std::ranges::count(sizes, unknown) > 0;) {
    learned = false;
    for (const Clue& clue : clues_) learned |= use_clue(clue, inputs, sizes);
  }
}

std::size_t SizeSolver::solve(const std::vector<const View*>& inputs, Sizes& sizes) const {
  learn(inputs, sizes);
  for (std::size_t slot = 0; slot < sizes.size(); ++slot) {
    if (sizes[slot] != unknown || !is_used_[slot]) continue;
    throw ArgumentError(fmt::format("no input's shape gives the size {0}; pass it as {{{0}, value}}",
                                    quote(graph_.declarations.size_names[slot])));
  }
  check_shapes(inputs, sizes);
  const std::size_t profile = choose_profile(sizes);
  for (const Node* condition : conditions_) {
    const std::int64_t amount = dsl::evaluate(condition->dims[0], sizes);
    if (condition->condition == Condition::zero ? amount != 0 : amount < 0) {
      throw ArgumentError(fmt::format("{}{}, but {}", place_prefix(condition->origin),
                                      describe(condition->dims, sizes), condition->text));
    }
  }
  return profile;
}

Sizes evaluate(const Shape& shape, const Sizes& sizes) {
  Sizes result;
  result.reserve(shape.size());
  for (const Dim& size : shape) result.push_back(dsl::evaluate(size, sizes));
  return result;
}

}  // namespace kerf::runtime
