// The backward pass as a graph of its own.
#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "dsl/grad/custom.hpp"
#include "dsl/ops/build.hpp"
#include "kerf/grad.hpp"
#include "support/text.hpp"

namespace kerf {
namespace dsl {
namespace {

using NamedNodes = std::vector<NamedNode>;

/// The ports of these names, with the items of a list in its place.
NamedNodes ports_called(const GraphData& graph, const NamedNodes& ports,
                        const std::vector<std::string>& names, std::string_view role) {
  std::unordered_map<std::string, const Node*> by_name;
  std::vector<std::string> known;
  for (const auto& [name, node] : ports) by_name.emplace(known.emplace_back(name), node);
  NamedNodes found;
  for (const std::string& name : names) {
    const auto list = graph.declarations.lists.find(name);
    const bool is_list = list != graph.declarations.lists.end();
    for (std::size_t i = 0; i < (is_list ? list->second : 1); ++i) {
      const auto port = by_name.find(is_list ? fmt::format("{}_{}", name, i) : name);
      if (port == by_name.end())
        fail("the graph has no {} called {}{}", role, quote(name), suggestion(name, known));
      found.push_back({port->first, port->second});
    }
  }
  return found;
}

Values floats_of(const GraphRef& graph, const NamedNodes& ports) {
  Values values;
  for (const auto& [name, node] : ports) {
    if (!is_float(node->dtype))
      fail("{} is {}, but only floats have gradients", quote(name), to_string(node->dtype));
    values.push_back(value_of(graph, node));
  }
  return values;
}

/// Copies the gradients out of a graph that holds both passes, as far back as the values that are given.
class Extraction {
 public:
  Extraction(const GraphData& both, const NamedNodes& saved, const Nodes& gradients) : both_(both) {
    for (const std::string& name : both.declarations.size_names) result_.dim(name);
    data().declarations.constants = both.declarations.constants;
    for (const NamedNode& port : saved) {
      for (const Node* node : equal_to(port.node)) saved_.insert(node);
    }
    needed_.insert(gradients.begin(), gradients.end());
    order_ = reachable_from(gradients);
    for (const Node* node : std::views::reverse(order_)) {
      if (needed_.contains(node) && !saved_.contains(node))
        needed_.insert(node->operands.begin(), node->operands.end());
    }
  }

  /// A list stays whole if any of its items is read.
  void keep_ports_that_are_read(const NamedNodes& inputs) {
    std::unordered_set<const Node*> kept = needed_;
    const auto is_read = [&](const NamedNode& port) { return kept.contains(port.node); };
    for (const auto& [name, length] : both_.declarations.lists) {
      const auto first = std::ranges::find(inputs, name + "_0", &NamedNode::name);
      if (first == inputs.end() || std::none_of(first, first + length, is_read)) continue;
      for (const NamedNode& item : std::span(first, length)) kept.insert(item.node);
      declare_lists({name}, "");
    }
    for (const auto& [name, node] : inputs | std::views::filter(is_read)) add_input(name, node);
    for (const auto& [name, node] : both_.scalars | std::views::filter(is_read))
      copies_.emplace(node, &node_of(result_.scalar(name, node->dtype)));
  }

  void add_input(const std::string& name, const Node* node) {
    const Node* input = &node_of(result_.input(name, node->dtype, node->shape));
    if (node->op == Op::input) copies_.emplace(node, input);
    for (const Node* same : equal_to(node)) copies_.emplace(same, input);
  }

  /// Makes lists of the items of those names that are lists.
  void declare_lists(const std::vector<std::string>& names, const std::string& prefix) {
    for (const std::string& name : names) {
      const auto list = both_.declarations.lists.find(name);
      if (list == both_.declarations.lists.end()) continue;
      if (!data().taken_names.insert(prefix + name).second)
        fail("the name {} is already in use", quote(prefix + name));
      data().declarations.lists.emplace(prefix + name, list->second);
    }
  }

  Graph finish(const NamedNodes& outputs) {
    for (const Node* node : order_) {
      if (!needed_.contains(node) || copies_.contains(node)) continue;
      Node copy = *node;
      for (const Node*& operand : copy.operands) operand = copies_.at(operand);
      copies_.emplace(node, data().intern(std::move(copy)));
    }
    for (const auto& [name, node] : outputs)
      result_.output(name, value_of(ValueAccess::graph(result_), copies_.at(node)));
    keep_conditions();
    return result_;
  }

 private:
  GraphData& data() { return *ValueAccess::graph(result_); }

  /// The nodes that a saved output can stand for. What no tensor goes into is as well computed again.
  static Nodes equal_to(const Node* saved) {
    if (saved->operands.empty() || std::ranges::count(reachable_from(saved), Op::input, &Node::op) == 0)
      return {};
    Nodes nodes{saved};
    while (nodes.back()->op == Op::custom_gradient) {
      const Node* value = GradientRule(*nodes.back()).output(nodes.back()->index);
      if (value->operands.empty()) break;
      nodes.push_back(value);
    }
    return nodes;
  }

  /// The gradients rely on what the forward pass asks of the sizes, though they may not read its nodes.
  void keep_conditions() {
    std::unordered_set<int> used;
    const auto use = [&](const Node* node) {
      for (const auto* sizes : {&node->shape, &node->dims}) {
        for (const Dim& size : *sizes) for_each_symbol(size, [&](const Atom& x) { used.insert(x.slot); });
      }
    };
    std::ranges::for_each(data().live_nodes(), use);
    std::ranges::for_each(data().inputs, use, &NamedNode::node);
    std::vector<Node> conditions = both_.declarations.implied_conditions;
    for (const Node* node : both_.live_nodes()) {
      if (node->op == Op::assume && node->condition < Condition::descriptor)
        conditions.emplace_back(*node).operands.clear();
    }
    for (const Node& condition : conditions) {
      bool applies = true;
      for_each_symbol(condition.dims[0], [&](const Atom& x) { applies &= used.contains(x.slot); });
      if (applies) data().declarations.implied_conditions.push_back(condition);
    }
  }

  const GraphData& both_;
  Graph result_;
  Nodes order_;
  std::unordered_set<const Node*> saved_;
  std::unordered_set<const Node*> needed_;
  std::unordered_map<const Node*, const Node*> copies_;
};

}  // namespace
}  // namespace dsl

using namespace dsl;

Graph backward(const Graph& forward, const Backward& names, Where where) {
  const Call call("backward", where);
  const GraphRef both = snapshot(*ValueAccess::graph(forward));
  const NamedNodes inputs = both->inputs;
  NamedNodes variables = inputs;
  variables.insert(variables.end(), both->scalars.begin(), both->scalars.end());
  const NamedNodes of = ports_called(*both, both->outputs, names.of, "output");
  const NamedNodes wrt = ports_called(*both, variables, names.wrt, "input or scalar");
  const NamedNodes saved = ports_called(*both, both->outputs, names.saved, "output");
  if (of.empty() || wrt.empty()) fail("it needs at least one name in `of` and one in `wrt`");

  NamedNodes cotangents;
  for (const auto& [name, node] : of) {
    const int index = static_cast<int>(inputs.size() + cotangents.size());
    cotangents.push_back(
        {names.prefix + name,
         both->intern({.op = Op::input, .dtype = node->dtype, .shape = node->shape, .index = index})});
  }
  const Values results = floats_of(both, of);
  NamedNodes outputs;
  Nodes gradients;
  for (const Value& gradient : vjp(results, floats_of(both, cotangents), floats_of(both, wrt))) {
    gradients.push_back(&node_of(gradient));
    outputs.push_back({names.prefix + wrt[outputs.size()].name, gradients.back()});
  }

  Extraction extraction(*both, saved, gradients);
  extraction.keep_ports_that_are_read(inputs);
  for (const auto& [name, node] : saved) extraction.add_input(name, node);
  for (const auto& [name, node] : cotangents) extraction.add_input(name, node);
  extraction.declare_lists(names.saved, "");
  extraction.declare_lists(names.of, names.prefix);
  extraction.declare_lists(names.wrt, names.prefix);
  return extraction.finish(outputs);
}

}  // namespace kerf
