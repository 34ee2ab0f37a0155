#include "fuzz/shrink.hpp"

#include <algorithm>
#include <ranges>

#include "dsl/ops/build.hpp"

namespace kerf::test {
using namespace dsl;
namespace {

const GraphData& data_of(const Trial& trial) { return *ValueAccess::graph(trial.graph); }

/// Neither a tuple, nor a scalar that a monoid might capture.
bool is_computed_tensor(const Node* node) {
  return node->rank() > 0 && node->op != Op::input && !node->is_collective();
}

/// The trial with these outputs and only the inputs that they need. A node that `given` names is an input.
Trial rebuilt(const Trial& old, const std::vector<NamedNode>& outputs, const NamedNode& given = {}) {
  const GraphData& source = data_of(old);
  Trial trial = old;
  trial.graph = Graph();
  const GraphRef& graph = ValueAccess::graph(trial.graph);
  for (const std::string& name : source.declarations.size_names) trial.graph.dim(name);
  graph->declarations.constants = source.declarations.constants;
  for (const auto& [name, node] : source.scalars) trial.graph.scalar(name, node->dtype);
  trial.tensors.clear();

  std::unordered_map<const Node*, const Node*> copies;
  const std::function<const Node*(const Node*)> copy_of = [&](const Node* node) {
    if (const auto found = copies.find(node); found != copies.end()) return found->second;
    if (node == given.node || node->op == Op::input) {
      const std::string& name = node == given.node ? given.name : source.inputs[node->index].name;
      trial.tensors[name] = old.tensors.at(name);
      return copies[node] = &node_of(trial.graph.input(name, node->dtype, node->shape));
    }
    Node copy = *node;
    for (const Node*& operand : copy.operands) operand = copy_of(operand);
    return copies[node] = graph->intern(std::move(copy));
  };
  for (const auto& [name, node] : outputs) trial.graph.output(name, value_of(graph, copy_of(node)));
  for (const auto& [input, next] : source.updates)
    trial.graph.update(value_of(graph, copy_of(source.inputs[input].node)), value_of(graph, copy_of(next)));
  return trial;
}

/// The trial with the reference's value of `node` as an input.
Trial cut_at(Trial trial, const Node* node) {
  std::string name = "cut";
  while (trial.tensors.contains(name)) name += '+';
  const Trial probe = rebuilt(trial, {{"probe", node}});
  trial.tensors[name] = run_reference(probe.graph, probe.inputs()).at("probe");
  return rebuilt(trial, data_of(trial).outputs, {name, node});
}

/// Every trial that is one step smaller, those that gain most first. Each is made only when asked for.
std::vector<std::function<Trial()>> smaller_than(const Trial& trial) {
  std::vector<std::function<Trial()>> steps;
  const std::vector<NamedNode>& outputs = data_of(trial).outputs;
  Nodes nodes = data_of(trial).live_nodes();
  std::erase_if(nodes, std::not_fn(is_computed_tensor));
  for (std::size_t i = 0; outputs.size() > 1 && i < outputs.size(); ++i) {
    steps.insert(steps.begin(), [&, i] { return rebuilt(trial, {outputs[i]}); });
    steps.emplace_back([&, i] {
      std::vector<NamedNode> others = outputs;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
      return rebuilt(trial, others);
    });
  }
  for (std::size_t i = 0; i < data_of(trial).updates.size(); ++i) {
    steps.emplace_back([&, i] {
      Trial fewer = rebuilt(trial, outputs);
      std::vector<Update>& updates = ValueAccess::graph(fewer.graph)->updates;
      updates.erase(updates.begin() + static_cast<std::ptrdiff_t>(i));
      return fewer;
    });
  }
  // An allowed error holds for its own output, and not for the values before it.
  if (outputs.size() == 1 && !trial.allowed_errors.contains(outputs[0].name)) {
    for (const Node* node : nodes) {
      if (node != outputs[0].node)
        steps.emplace_back([&, node] { return rebuilt(trial, {{outputs[0].name, node}}); });
    }
  }
  for (const Node* node : std::views::reverse(nodes))
    steps.emplace_back([&, node] { return cut_at(trial, node); });
  return steps;
}

}  // namespace

Trial shrink(Trial trial, const std::function<bool(const Trial&)>& fails) {
  const auto take = [&](const std::function<Trial()>& step) {
    try {
      Trial smaller = step();
      if (!fails(smaller)) return false;
      trial = std::move(smaller);
      return true;
    } catch (const Error&) {
      return false;  // Not every value can be an input.
    }
  };
  while (std::ranges::any_of(smaller_than(trial), take)) {
  }
  return trial;
}

}  // namespace kerf::test
