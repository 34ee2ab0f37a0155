#include "dsl/grad/custom.hpp"

#include <algorithm>
#include <unordered_map>

#include "dsl/ir/print.hpp"
#include "dsl/ops/build.hpp"
#include "kerf/grad.hpp"
#include "kerf/views.hpp"
#include "support/text.hpp"

namespace kerf {
namespace dsl {
namespace {

GraphRef graph_of_rule(const Values& inputs) {
  if (inputs.empty()) fail("there are no inputs");
  for (const Value& x : inputs) {
    if (ValueAccess::graph(x)->is_free) fail("a literal has no gradient; make it a scalar of the graph");
  }
  return ValueAccess::graph(inputs[0]);
}

Value fitted_gradient(const Value& gradient, const Value& input, std::size_t number) {
  const Shape own = gradient.shape();
  const Shape shape = input.shape();
  const auto spreads = [](const Dim& from, const Dim& to) { return from == 1 || may_equal(from, to); };
  if (own.size() > shape.size() || !std::ranges::equal(own, std::span(shape).last(own.size()), spreads)) {
    fail("the rule gives gradient {} the shape {}, but its input has shape {}", number, to_string(own),
         to_string(shape));
  }
  return broadcast_to(convert(gradient, input.dtype()), shape);
}

}  // namespace

GradientRule::GradientRule(const Node& node) {
  const std::span operands(node.operands);
  placeholders = operands.first(offset_of(node.dims[0]));
  inputs = operands.subspan(placeholders.size(), (operands.size() - placeholders.size()) / 2);
  gradients = operands.last(inputs.size());
}

std::vector<Contribution> GradientRule::apply(const GraphRef& graph, const Cotangents& of_outputs) const {
  struct Copy {
    const Node* node;
    /// The gaps of a cotangent are still gaps after pointwise ops.
    GapMask live;
  };
  std::unordered_map<const Node*, Copy> copies;
  for (std::size_t i = 0; i < placeholders.size(); ++i) {
    const Cotangent g = of_outputs[i].value_or(Cotangent{zeros_like(value_of(graph, placeholders[i]))});
    copies.emplace(placeholders[i], Copy{adopt(graph, g.value), g.live});
  }
  for (const Node* node : reachable_from(gradients)) {
    if (copies.contains(node)) continue;
    Node copy = *node;
    std::vector<GapMask> masks;
    for (const Node*& operand : copy.operands) {
      const auto found = copies.find(operand);
      if (found == copies.end()) continue;
      masks.push_back(node->op == Op::pointwise && operand->rank() > 0 ? found->second.live : std::nullopt);
      operand = found->second.node;
    }
    if (masks.empty()) continue;
    for (const GapMask& mask : std::span(masks).subspan(1)) masks[0] = either(masks[0], mask);
    copies.emplace(node, Copy{graph->intern(std::move(copy)), masks[0]});
  }
  std::vector<Contribution> contributions;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto [node, live] = copies.try_emplace(gradients[i], Copy{gradients[i], {}}).first->second;
    contributions.push_back({inputs[i], {masked(value_of(graph, node), live), live}});
  }
  return contributions;
}

GraphRef without_gradient_rules(const GraphData& graph) {
  const auto find_placeholder = [](const GraphData& within) -> const Node* {
    const Nodes nodes = within.live_nodes();
    const auto found = std::ranges::find(nodes, Op::cotangent, &Node::op);
    return found == nodes.end() ? nullptr : *found;
  };
  if (!find_placeholder(graph)) return snapshot(graph);
  const GraphRef plain = rewrite(graph, [](const GraphRef& target, const Node&, Node copy) {
    return copy.op == Op::custom_gradient ? GradientRule(copy).output(copy.index)
                                          : target->intern(std::move(copy));
  });
  if (const Node* stray = find_placeholder(*plain)) {
    throw GraphError(place_prefix(stray->origin) +
                     "custom_gradient: an output needs a cotangent, which has a value only within the rule");
  }
  return snapshot(*plain);
}

}  // namespace dsl

using namespace dsl;

Values custom_gradient(const Values& outputs, const Values& inputs,
                       const std::function<Values(const Values&)>& rule, Where where) {
  GraphRef graph;
  Values operands;
  {
    const Call call("custom_gradient", where);
    check_floats(outputs, "output");
    check_floats(inputs, "input");
    if (!rule) fail("the rule is empty");
    graph = graph_of_rule(inputs);
    for (const Value& y : outputs) {
      const int number = static_cast<int>(graph->size());
      operands.push_back(make({.op = Op::cotangent, .dtype = y.dtype(), .shape = y.shape(), .index = number},
                              {value_of(graph, adopt(graph, y))}));
    }
  }
  // Outside the call, so that the rule's ops have their own names and lines.
  const Values gradients = rule(operands);

  const Call call("custom_gradient", where);
  if (gradients.size() != inputs.size())
    fail("the rule gives {} for {}", counted(gradients.size(), "gradient"), counted(inputs.size(), "input"));
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    operands.push_back(fitted_gradient(gradients[i], inputs[i], i));
  Values results;
  for (const Value& y : outputs) {
    results.push_back(make({.op = Op::custom_gradient,
                            .dtype = y.dtype(),
                            .shape = y.shape(),
                            .index = static_cast<int>(results.size()),
                            .dims = {outputs.size()}},
                           operands));
  }
  return results;
}

}  // namespace kerf
