#include "importer/validate.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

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

Faults faults_of(const ModelNode& node, std::int64_t opset) {
  const Operator* form = find_operator(node.op, opset);
  if (!form) {
    const Operator* first = first_form(node.op);
    return {first ? fmt::format("the operator needs opset {} or later", first->since) : "unknown operator"};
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
  return faults;
}

}  // namespace

void check_operators(const Model& model) {
  // An older opset is fine as long as its nodes mean what they do in the first one.
  if (model.opset > last_opset) {
    fail("it has opset {}, and kerf knows {} to {}; export it for one of those", model.opset, first_opset,
         last_opset);
  }
  std::vector<std::string> lines;
  for (const ModelNode& node : model.nodes) {
    const Faults faults = faults_of(node, model.opset);
    if (!faults.empty()) lines.push_back(node.label + ": " + join(faults, "; "));
  }
  if (!lines.empty()) {
    fail("kerf cannot import {} of this model, which names {}:\n  {}", counted(lines.size(), "node"),
         model.opset == 0 ? "no opset" : fmt::format("opset {}", model.opset), join(lines, "\n  "));
  }
}

void check_wiring(const Model& model) {
  std::unordered_set<std::string_view> defined;
  for (const ModelInput& input : model.inputs) {
    if (input.name.empty()) fail("an input has no name");
    if (!defined.insert(input.name).second) fail("two inputs are called {}", quote_name(input.name));
  }
  for (const auto& [name, tensor] : model.initializers) {
    if (name.empty()) fail("an initializer has no name");
    defined.insert(name);
  }
  for (const ModelNode& node : model.nodes) {
    for (const std::string& name : node.inputs) {
      if (!name.empty() && !defined.contains(name))
        fail("{} reads {}, which no input, initializer or earlier node gives", node.label, quote_name(name));
    }
    for (const std::string& name : node.outputs) {
      if (!name.empty() && !defined.insert(name).second)
        fail("{} gives {}, which is already defined", node.label, quote_name(name));
    }
  }
  if (model.outputs.empty()) fail("it has no outputs");
  for (const std::string& name : model.outputs) {
    if (!defined.contains(name)) fail("nothing gives the output {}", quote_name(name));
  }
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
    const Operator& form = *find_operator(node.op, model.opset);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i].empty()) continue;
      const Need own = form.slot(i).need;
      Need& need = needs.try_emplace(node.inputs[i], Need::shape).first->second;
      need = std::max(need, own == Need::values ? *of_results : own);
    }
  }
  return needs;
}

}  // namespace kerf::importer
