#include "dsl/ir/graph_data.hpp"

#include <algorithm>

#include "dsl/ir/call.hpp"
#include "kerf/indexing.hpp"
#include "support/hash.hpp"

namespace kerf::dsl {
namespace {

/// What tells a node from an equal one. Leaves are always merged.
const Origin* variable_of(const Node& node, Merging merging) {
  return merging == Merging::within_calls && !node.operands.empty() ? node.origin.get() : nullptr;
}

bool is_rounded(const Node& node) {
  if (compute_type(node.dtype) == node.dtype || node.op == Op::input || node.op == Op::constant) return true;
  if (node.op == Op::literal) return convert(node.value, f32, node.dtype) == node.value;
  if (node.op == Op::part) {
    const Node& whole = *node.operands[0];
    const MonoidKind kind = whole.collective.kind;
    return (kind == MonoidKind::maximum || kind == MonoidKind::minimum) && whole.values()[0]->is_rounded;
  }
  if (node.op == Op::custom_gradient) return node.operands[node.index]->is_rounded;
  if (node.is(Function::cast) || node.is(Function::bitcast) || node.op == Op::overwrite) return true;
  if (node.op == Op::cutoff) return node.operands[0]->is_rounded;
  if (node.op == Op::scatter)
    return node.combine != Combine::add && std::ranges::all_of(node.operands, &Node::is_rounded);
  if (node.is(Function::convert) && node.operands[0]->dtype != node.dtype) return false;
  return (node.op == Op::pointwise ? info(node.function).is_exact : info(node.op).moves_data) &&
         std::ranges::all_of(node.operands, &Node::is_rounded);
}

}  // namespace

std::size_t GraphData::Hash::operator()(const Node* node) const {
  return mix(hash(*node), reinterpret_cast<std::uintptr_t>(variable_of(*node, merging)));
}

bool GraphData::Equal::operator()(const Node* a, const Node* b) const {
  return variable_of(*a, merging) == variable_of(*b, merging) && a->attributes() == b->attributes();
}

const Node* GraphData::intern(Node node) {
  node.id = static_cast<int>(nodes_.size());
  node.is_rounded = is_rounded(node);
  if (!node.origin) node.origin = OriginScope::current();
  const auto [found, added] = interned_.insert(&nodes_.emplace_back(std::move(node)));
  if (!added) nodes_.pop_back();
  return *found;
}

Nodes GraphData::live_nodes() const {
  Nodes roots = checks;
  for (const NamedNode& output : outputs) roots.push_back(output.node);
  for (const Update& update : updates) roots.push_back(update.next);
  return reachable_from(roots);
}

bool GraphData::is_updated(std::size_t input) const {
  return std::ranges::count(updates, static_cast<int>(input), &Update::input) > 0;
}

Calls::Calls(const GraphData& graph) {
  for (const Node* node : graph.live_nodes()) {
    if (node->origin && !node->operands.empty() && numbers_.emplace(node->origin.get(), all_.size()).second)
      all_.push_back(node->origin);
  }
}

int Calls::number_of(const Node& node) const {
  const auto found = numbers_.find(node.origin.get());
  return found == numbers_.end() || node.operands.empty() ? -1 : found->second;
}

GraphRef rewrite(const GraphData& graph, const Rewrite& rule) {
  return rewrite(graph, graph.live_nodes(), rule);
}

GraphRef rewrite(const GraphData& graph, const Nodes& order, const Rewrite& rule) {
  auto target = std::make_shared<GraphData>();
  target->declarations = graph.declarations;
  target->taken_names = graph.taken_names;
  Nodes rewritten(graph.size());
  const auto visit = [&](const Node* old) {
    if (rewritten[old->id]) return rewritten[old->id];
    const OriginScope scope(old->origin);
    Node copy = *old;
    for (const Node*& operand : copy.operands) operand = rewritten[operand->id];
    return rewritten[old->id] = rule(target, *old, std::move(copy));
  };
  for (const auto& [name, node] : graph.inputs) target->inputs.push_back({name, visit(node)});
  for (const auto& [name, node] : graph.scalars) target->scalars.push_back({name, visit(node)});
  for (const Node* node : order) visit(node);
  for (const auto& [name, node] : graph.outputs) target->outputs.push_back({name, visit(node)});
  for (const auto& [input, next] : graph.updates) target->updates.push_back({input, visit(next)});
  for (const Node* check : graph.checks) target->checks.push_back(visit(check));
  return target;
}

GraphRef snapshot(const GraphData& graph) {
  return rewrite(graph, [](const GraphRef& target, const Node&, Node copy) {
    const bool is_alias = copy.is(Function::convert) && copy.operands[0]->dtype == copy.dtype;
    return is_alias ? copy.operands[0] : target->intern(std::move(copy));
  });
}

}  // namespace kerf::dsl
