#include "dsl/ir/graph_data.hpp"

namespace kerf::dsl {

const Node* GraphData::intern(Node node) {
  node.id = static_cast<int>(nodes_.size());
  const auto [found, added] = interned_.insert(&nodes_.emplace_back(std::move(node)));
  if (!added) nodes_.pop_back();
  return *found;
}

Nodes GraphData::live_nodes() const {
  Nodes roots;
  roots.reserve(outputs.size());
  for (const NamedNode& output : outputs) roots.push_back(output.node);
  return reachable_from(roots);
}

GraphRef rewrite(const GraphData& graph, const Rewrite& rule) {
  auto target = std::make_shared<GraphData>();
  target->declarations = graph.declarations;
  target->taken_names = graph.taken_names;
  Nodes rewritten(graph.size());
  const auto visit = [&](const Node* old) {
    if (rewritten[old->id]) return rewritten[old->id];
    Node copy = *old;
    for (const Node*& operand : copy.operands) operand = rewritten[operand->id];
    return rewritten[old->id] = rule(target, *old, std::move(copy));
  };
  for (const auto& [name, node] : graph.inputs) target->inputs.push_back({name, visit(node)});
  for (const auto& [name, node] : graph.scalars) target->scalars.push_back({name, visit(node)});
  for (const Node* node : graph.live_nodes()) visit(node);
  for (const auto& [name, node] : graph.outputs) target->outputs.push_back({name, visit(node)});
  return target;
}

GraphRef snapshot(const GraphData& graph) {
  return rewrite(
      graph, [](const GraphRef& target, const Node&, Node copy) { return target->intern(std::move(copy)); });
}

}  // namespace kerf::dsl
