// Graphs as their author wrote them: a line for each call, however many primitives it made.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <ostream>
#include <unordered_map>
#include <unordered_set>

#include "dsl/ir/print.hpp"
#include "dsl/ops/build.hpp"
#include "kerf/printing.hpp"
#include "support/text.hpp"

namespace kerf {
using namespace dsl;
namespace {

std::string leaf_text(const GraphData& graph, const Node& leaf) {
  switch (leaf.op) {
    case Op::input: return graph.inputs[leaf.index].name;
    case Op::scalar: return graph.scalars[leaf.index].name;
    case Op::size: return to_string(leaf.dims[0]);
    case Op::iota: return fmt::format("iota({})", to_string(leaf.shape[0]));
    case Op::literal:
      return !is_float(leaf.dtype) ? std::to_string(leaf.value.integer())
             : leaf.dtype == f64   ? fmt::format("{}", leaf.value.real())
                                   : fmt::format("{}", static_cast<float>(leaf.value.real()));
    default: return fmt::format("{} {}", info(leaf.op).name, leaf.index);
  }
}

std::string op_text(const Node& node) { return node.origin ? node.origin->op : describe(node); }

bool is_of_grad_itself(const Node& node) { return op_text(node) == "grad" || op_text(node) == "vjp"; }
bool is_gradient(const Node& node) {
  return is_of_grad_itself(node) || op_text(node).starts_with("gradient of ");
}

/// The nodes of one `grad` have the origins of the ops that they differentiate. It ends with an alias of each
/// result.
bool continues_gradient(const Node& previous, const Node& node) {
  if (!is_gradient(previous) || !is_gradient(node)) return false;
  const bool is_result = is_of_grad_itself(previous) && previous.is(dsl::Function::convert) &&
                         previous.dtype == previous.operands[0]->dtype;
  return !is_result || (is_of_grad_itself(node) && node.origin->place() == previous.origin->place());
}

class GraphPrinter {
 public:
  explicit GraphPrinter(const GraphData& graph) : graph_(graph), keys_(graph.size()) {
    std::unordered_map<const void*, std::size_t> numbers;
    const Node* previous = nullptr;
    for (std::size_t id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      keys_[id] = &node;
      if (node.operands.empty()) continue;
      // A node of a file that names no calls is a call of its own.
      if (node.origin) keys_[id] = node.origin.get();
      if (previous && continues_gradient(*previous, node)) keys_[id] = call_of(*previous);
      previous = &node;
      const auto [number, is_new] = numbers.emplace(call_of(node), calls_.size());
      (is_new ? calls_.emplace_back() : calls_[number->second]).push_back(&node);
      for (const Node* operand : node.operands) {
        // A gradient reads the insides of the ops that it differentiates, which are no results of theirs.
        if (call_of(*operand) != call_of(node) && !is_gradient(node)) used_.insert(operand);
      }
    }
    for (const auto& [name, node] : graph.outputs) used_.insert(node);
    for (const auto& [input, next] : graph.updates) used_.insert(next);
    std::ranges::sort(calls_, {}, [](const Nodes& call) { return call.back()->id; });
    for (const Nodes& call : calls_) {
      for (const Node* result : results_of(call))
        names_.emplace(result, fmt::format("%{}", names_.size() + 1));
    }
  }

  void print(std::ostream& out) const {
    for (const auto& [name, node] : graph_.inputs)
      out << fmt::format("input {}: {}\n", name, type_text(node->dtype, node->shape));
    for (const auto& [name, node] : graph_.scalars)
      out << fmt::format("scalar {}: {}\n", name, to_string(node->dtype));
    for (const Nodes& call : calls_) out << line_of(call);
    for (const auto& [name, node] : graph_.outputs)
      out << fmt::format("output {} = {}\n", name, name_of(*node));
    for (const auto& [input, next] : graph_.updates)
      out << fmt::format("update {} = {}\n", graph_.inputs[input].name, name_of(*next));
  }

 private:
  const void* call_of(const Node& node) const { return keys_[node.id]; }

  std::string name_of(const Node& node) const {
    return node.operands.empty() ? leaf_text(graph_, node) : names_.at(&node);
  }

  /// Those that something else reads, or else the last.
  Nodes results_of(Nodes call) const {
    const Node* last = call.back();
    std::erase_if(call, [&](const Node* node) { return !used_.contains(node); });
    return call.empty() ? Nodes{last} : call;
  }

  /// Numbers are shown only for a single pointwise function. Other ops make many of their own.
  std::vector<std::string> arguments_of(const Nodes& call) const {
    Nodes work = call;
    std::erase_if(
        work, [](const Node* node) { return node->is(OpClass::view) || node->is(dsl::Function::convert); });
    std::vector<std::string> names;
    if (work.size() == 1 && work[0]->op == Op::pointwise) {
      for (const Node* operand : work[0]->operands) {
        while (call_of(*operand) == call_of(*work[0])) operand = operand->operands[0];
        names.push_back(name_of(*operand));
      }
      return names;
    }
    std::unordered_set<const Node*> seen;
    for (const Node* node : call) {
      for (const Node* operand : node->operands) {
        const Op op = operand->op;
        const bool is_number = op == Op::literal || op == Op::size || op == Op::parameter || op == Op::iota;
        if (call_of(*operand) != call_of(*node) && (!is_number || work.empty()) &&
            seen.insert(operand).second)
          names.push_back(name_of(*operand));
      }
    }
    return names;
  }

  std::string line_of(const Nodes& call) const {
    std::vector<std::string> results;
    for (const Node* node : results_of(call))
      results.push_back(fmt::format("{}: {}", name_of(*node), type_text(node->dtype, node->shape)));
    const Node& last = *call.back();
    const std::string op = is_gradient(last) && !is_of_grad_itself(last) ? "grad" : op_text(last);
    const auto arguments = is_gradient(last) ? std::vector<std::string>{"..."} : arguments_of(call);
    const bool is_infix =
        arguments.size() == 2 && !op.empty() && std::ispunct(static_cast<unsigned char>(op[0]));
    const std::string place = last.origin ? last.origin->place() : "";
    return fmt::format("{} = {}{}{}\n", join(results, ", "),
                       is_infix ? join(arguments, " " + op + " ") : op + "(" + join(arguments, ", ") + ")",
                       place.empty() ? "" : "  // ", place);
  }

  const GraphData& graph_;
  /// By id: what the nodes of one call share.
  std::vector<const void*> keys_;
  /// The nodes of each, in order.
  std::vector<Nodes> calls_;
  std::unordered_set<const Node*> used_;
  std::unordered_map<const Node*, std::string> names_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Graph& graph) {
  GraphPrinter(*ValueAccess::graph(graph)).print(out);
  return out;
}

std::ostream& operator<<(std::ostream& out, const Value& value) {
  const Node& node = node_of(value);
  const std::string place = node.origin ? node.origin->place() : "";
  const std::string source = node.operands.empty()
                                 ? "= " + leaf_text(*ValueAccess::graph(value), node)
                                 : "from " + op_text(node) + (place.empty() ? "" : " at " + place);
  return out << type_text(node.dtype, node.shape) + " " + source;
}

std::ostream& operator<<(std::ostream& out, const Dim& size) { return out << to_string(size); }

}  // namespace kerf
