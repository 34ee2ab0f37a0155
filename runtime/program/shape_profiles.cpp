// Solves ranges of the inputs' axes for ranges of named sizes.
#include <algorithm>
#include <array>
#include <set>

#include "dsl/ops/build.hpp"
#include "dsl/symbolic/division.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/program/profiles.hpp"
#include "support/text.hpp"

namespace kerf {
namespace runtime {
namespace {
using namespace dsl;

/// min, opt and max.
using Range = std::array<std::int64_t, 3>;

std::string text_of(const Range& range) { return fmt::format("{}/{}/{}", range[0], range[1], range[2]); }
bool is_ordered(const Range& range) { return range[0] >= 0 && std::ranges::is_sorted(range); }

struct AxisRange {
  const NamedNode* input;
  std::size_t axis;
  Range range;

  const Dim& size() const { return input->node->shape[axis]; }
  std::string text() const {
    return fmt::format("input {} has {} on axis {}, which is {}", quote(input->name), text_of(range), axis,
                       to_string(size()));
  }
};

std::set<int> slots_of(const Dim& size) {
  std::set<int> slots;
  for_each_symbol(size, [&](const Atom& atom) { slots.insert(atom.slot); });
  return slots;
}

class Solver {
 public:
  explicit Solver(const GraphData& graph) : names_(graph.declarations.size_names) {
    values_.fill(Sizes(names_.size()));
  }

  Profile solve(std::vector<AxisRange> axes) {
    // A plain named size goes first, as it needs no rounding.
    std::ranges::stable_partition(axes,
                                  [](const AxisRange& axis) { return as_atom(axis.size()) != nullptr; });
    for (std::size_t before = 0; before != axes.size();) {
      before = axes.size();
      std::erase_if(axes, [&](const AxisRange& axis) { return use(axis); });
    }
    if (!axes.empty())
      throw ArgumentError(fmt::format(
          "profile: {}, and that gives no range of a named size; give a Profile by name", axes[0].text()));
    Profile profile;
    for (const auto& entry : origins_) {
      const int slot = entry.first;
      profile.push_back({names_[slot], values_[0][slot], values_[1][slot], values_[2][slot]});
    }
    return profile;
  }

 private:
  /// False if it must wait for other axes.
  bool use(const AxisRange& axis) {
    std::set<int> unknown = slots_of(axis.size());
    std::erase_if(unknown, [&](int slot) { return origins_.contains(slot); });
    if (unknown.empty()) {
      check(axis);
      return true;
    }
    const int slot = *unknown.begin();
    const auto range = unknown.size() == 1 ? solve_for(slot, axis) : std::nullopt;
    if (!range) return false;
    for (std::size_t i = 0; i < 3; ++i) values_[i][slot] = (*range)[i];
    origins_.emplace(slot, axis.text());
    return true;
  }

  /// The values of one size that keep the axis within its range.
  std::optional<Range> solve_for(int slot, const AxisRange& axis) const {
    const Dim symbol = size_symbol(slot, names_[slot]);
    const auto linear = linear_in(axis.size(), *as_atom(symbol));
    if (!linear || slots_of(linear->slope).contains(slot) || slots_of(linear->rest).contains(slot))
      return std::nullopt;
    Range range{};
    for (std::size_t i = 0; i < 3; ++i) {
      const std::int64_t slope = dsl::evaluate(linear->slope, values_[i]);
      if (slope < 0) return std::nullopt;
      const std::int64_t excess = dsl::evaluate(axis.range[i] - linear->rest, values_[i]);
      range[i] =
          i == 0 ? std::max<std::int64_t>(-floor_quotient(-excess, slope), 0) : floor_quotient(excess, slope);
    }
    if (range[0] > range[2])
      throw ArgumentError(fmt::format("profile: {}, which no value of {} fits", axis.text(), names_[slot]));
    range[1] = std::clamp(range[1], range[0], range[2]);
    return range;
  }

  void check(const AxisRange& axis) const {
    Range implied{};
    for (std::size_t i = 0; i < 3; ++i) implied[i] = dsl::evaluate(axis.size(), values_[i]);
    if (implied == axis.range) return;
    const std::set<int> slots = slots_of(axis.size());
    if (slots.empty()) throw ArgumentError(fmt::format("profile: {} in the graph", axis.text()));
    const int first = *slots.begin();
    if (slots.size() == 1 &&
        solve_for(first, axis) == Range{values_[0][first], values_[1][first], values_[2][first]})
      return;
    std::vector<std::string> others;
    others.reserve(slots.size());
    for (const int slot : slots) others.push_back(origins_.at(slot));
    throw ArgumentError(fmt::format("profile: {}, but {}", axis.text(), join(others, ", and ")));
  }

  const std::vector<std::string>& names_;
  /// The named sizes at min, at opt and at max.
  std::array<Sizes, 3> values_;
  /// The axis that gave each solved size, in words.
  std::map<int, std::string> origins_;
};

/// The input of this name, or the items of this list.
std::span<const NamedNode> inputs_called(const GraphData& graph, const std::string& name) {
  const auto list = graph.declarations.lists.find(name);
  const bool is_list = list != graph.declarations.lists.end();
  if (is_list && list->second == 0) return {};
  const auto first = std::ranges::find(graph.inputs, is_list ? name + "_0" : name, &NamedNode::name);
  if (first != graph.inputs.end()) return {first, is_list ? list->second : 1};
  std::vector<std::string> names;
  std::ranges::transform(graph.inputs, std::back_inserter(names), &NamedNode::name);
  throw ArgumentError(
      fmt::format("profile: the graph has no input called {}{}", quote(name), suggestion(name, names)));
}

}  // namespace

void check_order(const ShapeRange& given) {
  bool holds = given.min.size() == given.opt.size() && given.opt.size() == given.max.size();
  for (std::size_t axis = 0; holds && axis < given.min.size(); ++axis)
    holds = is_ordered({given.min[axis], given.opt[axis], given.max[axis]});
  if (holds) return;
  throw ArgumentError(
      fmt::format("profile: {} is given as {} / {} / {}, but it needs one rank and 0 <= min <= opt <= max",
                  quote(given.input), shape_text(given.min), shape_text(given.opt), shape_text(given.max)));
}

}  // namespace runtime

using namespace runtime;

Profile shape_profile(const Graph& graph, const std::vector<ShapeRange>& ranges) {
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  std::vector<AxisRange> axes;
  for (const ShapeRange& given : ranges) {
    check_order(given);
    for (const dsl::NamedNode& input : inputs_called(data, given.input)) {
      if (given.min.size() != input.node->shape.size()) {
        throw ArgumentError(fmt::format("profile: input {} is given as {}, but the graph says {}",
                                        quote(input.name), shape_text(given.opt),
                                        to_string(input.node->shape)));
      }
      for (std::size_t axis = 0; axis < given.min.size(); ++axis)
        axes.push_back({&input, axis, {given.min[axis], given.opt[axis], given.max[axis]}});
    }
  }
  return Solver(data).solve(std::move(axes));
}

Profile batch_profile(const Graph& graph, BatchRange batch) {
  check_order({"batch", {batch.min}, {batch.opt}, {batch.max}});
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  std::vector<AxisRange> axes;
  for (const dsl::NamedNode& input : data.inputs) {
    if (input.node->rank() > 0 && !input.node->shape[0].constant())
      axes.push_back({&input, 0, {batch.min, batch.opt, batch.max}});
  }
  if (axes.empty())
    throw ArgumentError("profile: a batch range needs an input with a named size on axis 0; see Graph::dim");
  return Solver(data).solve(std::move(axes));
}

}  // namespace kerf
