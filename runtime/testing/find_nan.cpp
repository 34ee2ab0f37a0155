// Finds the op that made a NaN, by making an output of every value that the user's program can see.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "dsl/grad/custom.hpp"
#include "kerf/testing.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "runtime/testing/verdict.hpp"
#include "support/text.hpp"

namespace kerf {
namespace runtime {
namespace {

using dsl::Node;
using dsl::Op;

/// "[2, 0]".
std::optional<std::string> place_of_nan(const Tensor& tensor) {
  if (!is_float(tensor.dtype())) return std::nullopt;
  const std::vector<double> values = tensor.to_vector<double>();
  const auto found = std::ranges::find_if(values, [](double x) { return std::isnan(x); });
  if (found == values.end()) return std::nullopt;
  return place_text(found - values.begin(), tensor.shape());
}

/// By id: the tensors that pass from one of the user's ops to another. An op may well make NaN inside itself,
/// and mask it.
std::vector<bool> visible_tensors(const dsl::GraphData& graph, const dsl::Nodes& nodes) {
  std::vector<bool> is_visible(graph.size());
  std::vector<bool> is_in_monoid(graph.size());
  for (const Node* node : nodes) {
    is_in_monoid[node->id] = node->op == Op::parameter;
    for (const Node* operand : node->operands) {
      if (is_in_monoid[operand->id] && !node->is_collective()) is_in_monoid[node->id] = true;
      if (!operand->origin || operand->origin != node->origin || operand->operands.empty())
        is_visible[operand->id] = true;
    }
  }
  for (const auto& [name, node] : graph.outputs) is_visible[node->id] = true;
  for (const auto& [input, next] : graph.updates) is_visible[next->id] = true;
  for (const Node* node : nodes) {
    if (!is_float(node->dtype) || is_in_monoid[node->id] || node->is_collective() || node->op == Op::literal)
      is_visible[node->id] = false;
  }
  return is_visible;
}

std::string probe_name(const Node& node) { return fmt::format("value of node {}", node.id); }

}  // namespace

bool has_nan(const dsl::GraphData& graph, const Outputs& outputs) {
  return std::ranges::any_of(
      graph.outputs, [&](const auto& output) { return place_of_nan(outputs[output.name]).has_value(); });
}

std::optional<std::string> source_of_nan(const dsl::GraphData& original, const Trial& trial) {
  const dsl::GraphRef graph = dsl::without_gradient_rules(original);
  const dsl::Nodes nodes = graph->live_nodes();
  const std::vector<bool> is_visible = visible_tensors(*graph, nodes);
  for (const Node* node : nodes) {
    if (is_visible[node->id]) graph->outputs.push_back({probe_name(*node), node});
  }
  const Outputs outputs = compile_graph(graph, Device::cpu(), {})(trial.arguments(*graph, Device::cpu()));

  // For a visible tensor, whether it holds NaN. For any other, whether one of the op's operands does.
  std::vector<bool> is_tainted(graph->size());
  std::optional<std::string> brought;
  for (const Node* node : nodes) {
    const bool was_given =
        std::ranges::any_of(node->operands, [&](const Node* x) { return is_tainted[x->id]; });
    const auto place = is_visible[node->id] ? place_of_nan(outputs[probe_name(*node)]) : std::nullopt;
    is_tainted[node->id] = is_visible[node->id] ? place.has_value() : was_given;
    if (!place || was_given) continue;
    if (!node->operands.empty()) {
      return fmt::format("{}{}: made NaN at {}, from operands that had none", place_prefix(node->origin),
                         node->origin ? node->origin->op : describe(*node), *place);
    }
    const std::string leaf = node->op == Op::input    ? "input " + quote(graph->inputs[node->index].name)
                             : node->op == Op::scalar ? "scalar " + quote(graph->scalars[node->index].name)
                                                      : place_prefix(node->origin) + "a constant";
    if (!brought) brought = fmt::format("no op made a NaN, but {} holds one at {}", leaf, *place);
  }
  return has_nan(original, outputs) ? brought.value_or("a literal is NaN") : std::optional<std::string>();
}

}  // namespace runtime

Status testing::find_nan(const Graph& graph, const Args& inputs) {
  using namespace runtime;
  return verdict_of([&] {
    const dsl::GraphRef data = freeze(graph);
    const Trials trials(*data, inputs, 0);
    const Trial trial = trials.draw(trials.sizes().modest(make_requests(*data, {})));
    if (const auto source = source_of_nan(*data, trial)) throw ArgumentError(*source);
  });
}

}  // namespace kerf
