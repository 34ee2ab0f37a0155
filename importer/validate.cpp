#include "importer/validate.hpp"

#include <algorithm>
#include <ranges>

#include "dsl/ir/call.hpp"
#include "importer/limits.hpp"
#include "support/text.hpp"

namespace kerf::importer {
using dsl::fail;
namespace {

using Faults = std::vector<std::string>;

void find_operand_faults(const ModelNode& node, const Operator& form, Faults& faults) {
  const bool repeats = !form.operands.empty() && form.operands.back().presence == Presence::repeated;
  if (!repeats && node.inputs.size() > form.operands.size()) {
    faults.push_back(fmt::format("it has {}, but takes at most {}", counted(node.inputs.size(), "operand"),
                                 form.operands.size()));
    return;
  }
  for (std::size_t i = 0; i < std::max(node.inputs.size(), form.operands.size()); ++i) {
    const Presence presence = form.slot(i).presence;
    const bool is_missing = i < node.inputs.size() ? node.inputs[i].empty() && presence != Presence::optional
                                                   : presence == Presence::required;
    if (is_missing) {
      faults.push_back(fmt::format("operand {} is missing", i));
      return;
    }
  }
}

/// The nodes of one operator that have faults.
struct Refusal {
  const ModelNode* first;
  std::size_t count = 0;
  /// Without repeats.
  Faults faults = {};
};

std::string text_of(const std::vector<Refusal>& refusals) {
  constexpr std::size_t most_lines = 20;
  std::string text;
  for (const auto& [first, count, faults] : refusals | std::views::take(most_lines)) {
    text += fmt::format("\n  {}{}: {}", first->label,
                        count > 1 ? fmt::format(", the first of {}", count) : "", join(faults, "; "));
  }
  if (refusals.size() > most_lines)
    text += "\n  and " + counted(refusals.size() - most_lines, "more operator");
  return text;
}

/// The position of the node that gives each name, or `no_node` for an input or initializer.
using Sources = std::unordered_map<std::string_view, std::size_t>;
constexpr std::size_t no_node = SIZE_MAX;

Sources find_sources(const Model& model) {
  Sources sources;
  for (const ModelInput& input : model.inputs) {
    if (input.name.empty()) fail("an input has no name");
    if (!sources.emplace(input.name, no_node).second)
      fail("two inputs are called {}", quote_name(input.name));
  }
  for (const auto& [name, tensor] : model.initializers) {
    if (name.empty()) fail("an initializer has no name");
    sources.emplace(name, no_node);
  }
  for (std::size_t i = 0; i < model.nodes.size(); ++i) {
    for (const std::string& name : model.nodes[i].outputs) {
      if (!name.empty() && !sources.emplace(name, i).second)
        fail("{} gives {}, which is already defined", model.nodes[i].label, quote_name(name));
    }
  }
  return sources;
}

/// The nodes' positions, each after those that it reads. Nodes that are in order stay so.
std::vector<std::size_t> dependency_order(const std::vector<ModelNode>& nodes, const Sources& sources) {
  enum class State : std::uint8_t { unseen, waiting, placed };
  std::vector<State> states(nodes.size());
  std::vector<std::size_t> order;
  for (std::size_t root = 0; root < nodes.size(); ++root) {
    // Each waiting node, with the number of its operands that have been looked at.
    std::vector<std::pair<std::size_t, std::size_t>> path{{root, 0}};
    while (states[root] != State::placed) {
      const std::size_t position = path.back().first;
      const ModelNode& node = nodes[position];
      const bool is_ready = path.back().second == node.inputs.size();
      states[position] = is_ready ? State::placed : State::waiting;
      if (is_ready) {
        order.push_back(position);
        path.pop_back();
        continue;
      }
      const std::string& name = node.inputs[path.back().second++];
      if (name.empty()) continue;
      if (!sources.contains(name))
        fail("{} reads {}, which no input, initializer or node gives", node.label, quote_name(name));
      const std::size_t source = sources.at(name);
      if (source == no_node || states[source] == State::placed) continue;
      if (states[source] == State::waiting)
        fail("{} reads {}, which depends on its result", node.label, quote_name(name));
      path.emplace_back(source, 0);
    }
  }
  return order;
}

}  // namespace

std::string faults_of(const ModelNode& node) {
  const Operator* form = find_operator(node.op, node.opset);
  if (!form) {
    const Operator* first = first_form(node.op);
    return first ? fmt::format("the operator needs opset {} or later", first->since) : "unknown operator";
  }
  Faults faults;
  for (const auto& [name, value] : node.attributes) {
    if (std::ranges::count(form->attributes, name) == 0)
      faults.push_back("unknown attribute " + quote_name(name));
  }
  find_operand_faults(node, *form, faults);
  if (node.outputs.empty()) faults.emplace_back("it has no result");
  if (node.outputs.size() > form->max_results)
    faults.push_back(
        fmt::format("it has {} results, but gives at most {}", node.outputs.size(), form->max_results));
  return join(faults, "; ");
}

void check_operators(const Model& model) {
  constexpr std::size_t most_faults = 3;
  std::vector<Refusal> refusals;
  std::unordered_map<std::string_view, std::size_t> by_operator;
  std::size_t count = 0;
  for (const ModelNode& node : model.nodes) {
    // An older opset is fine as long as its nodes mean what they do in the first one.
    if (node.opset > last_opset)
      fail("it has opset {}, and kerf knows {} to {}; export it for one of those", node.opset, first_opset,
           last_opset);
    const std::string faults = node.branch == 0 ? faults_of(node) : "";
    if (faults.empty()) continue;
    const auto [place, is_new] = by_operator.emplace(node.op, refusals.size());
    Refusal& refusal = is_new ? refusals.emplace_back(Refusal{&node}) : refusals[place->second];
    if (refusal.faults.size() < most_faults && std::ranges::count(refusal.faults, faults) == 0)
      refusal.faults.push_back(faults);
    ++refusal.count;
    ++count;
  }
  if (count == 0) return;
  fail("kerf cannot import {} of this model, which names {}:{}", counted(count, "node"),
       model.opset == 0 ? "no opset" : fmt::format("opset {}", model.opset), text_of(refusals));
}

void connect(Model& model) {
  const Sources sources = find_sources(model);
  const std::vector<std::size_t> order = dependency_order(model.nodes, sources);
  if (model.outputs.empty()) fail("it has no outputs");
  for (const std::string& name : model.outputs) {
    if (!sources.contains(name)) fail("nothing gives the output {}", quote_name(name));
  }
  std::vector<ModelNode> sorted;
  sorted.reserve(order.size());
  for (const std::size_t position : order) sorted.push_back(std::move(model.nodes[position]));
  model.nodes = std::move(sorted);
}

Needs find_needs(const Model& model) {
  Needs needs;
  for (const std::string& name : model.outputs) needs[name] = Need::values;
  for (const ModelNode& node : std::views::reverse(model.nodes)) {
    std::optional<Need> of_results;
    for (const std::string& name : node.outputs) {
      if (const auto found = needs.find(name); found != needs.end())
        of_results = std::max(of_results.value_or(Need::shape), found->second);
    }
    if (!of_results) continue;
    // A branch that is never taken may hold any node.
    const Operator* form = faults_of(node).empty() ? find_operator(node.op, node.opset) : nullptr;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i].empty()) continue;
      const Need own = form ? form->slot(i).need : Need::values;
      Need& need = needs.try_emplace(node.inputs[i], Need::shape).first->second;
      need = std::max(need, own == Need::values ? *of_results : own);
    }
  }
  return needs;
}

}  // namespace kerf::importer
