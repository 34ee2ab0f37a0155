#include "dsl/ir/print.hpp"

#include <utility>

#include <fmt/core.h>

#include "support/text.hpp"

namespace kerf::dsl {
namespace {

std::string attributes_text(const Node& node) {
  const auto dim = [&] { return to_string(node.dims[0]); };
  std::string along =
      node.is_ragged() ? fmt::format("by {}", info(node.form).name) : fmt::format("axis {}", node.axis);
  switch (node.op) {
    case Op::input:
    case Op::scalar:
    case Op::constant:
    case Op::parameter:
    case Op::part:
    case Op::cotangent:
    case Op::custom_gradient:
    case Op::check: return std::to_string(node.index);
    case Op::literal:
      return is_float(node.dtype) ? fmt::format("{}", node.value.real())
                                  : std::to_string(node.value.integer());
    case Op::size: return dim();
    case Op::pointwise: return node.must_fit ? "if it fits" : "";
    case Op::assume:
      if (node.condition == Condition::valid) return "within " + dim();
      return node.condition == Condition::descriptor
                 ? fmt::format("as {}", info(node.form).name)
                 : dim() + (node.condition == Condition::zero ? " == 0" : " >= 0");
    case Op::permute:
    case Op::view: return to_string(node.dims);
    case Op::slice: return fmt::format("{}, start {}, step {}", along, dim(), node.step);
    case Op::select: return fmt::format("{}, index {}", along, dim());
    case Op::top_k:
      return along + (node.largest ? ", largest" : ", smallest") + (node.by_index ? ", by index" : "");
    case Op::search: return node.largest ? "right" : "";
    case Op::membership:
      return fmt::format("{}, {}", along,
                         std::array{"id", "inside", "first", "last"}.at(static_cast<std::size_t>(node.fact)));
    case Op::reshape:
    case Op::broadcast:
    case Op::iota:
    case Op::lower_bound:
    case Op::at_most: return "";
    default: return along;
  }
}

}  // namespace

std::string type_text(DType type, const Shape& shape) {
  return fmt::format("{} {}", to_string(type), to_string(shape));
}

std::string to_string(const Node& node) {
  std::vector<std::string> operands;
  for (const Node* operand : node.operands) operands.push_back(fmt::format("%{}", operand->id));
  const std::string attributes = attributes_text(node);
  return fmt::format("%{}: {} = {}{}{}", node.id, type_text(node.dtype, node.shape),
                     node.op == Op::part ? "part" : describe(node),
                     operands.empty() ? "" : "(" + join(operands, ", ") + ")",
                     attributes.empty() ? "" : " " + attributes);
}

std::string to_string(const GraphData& graph) {
  std::string text;
  const Origin* previous = nullptr;
  for (const Node* node : graph.live_nodes()) {
    text += to_string(*node);
    if (node->op == Op::input) text += " " + quote(graph.inputs[node->index].name);
    if (node->origin && !node->operands.empty() &&
        std::exchange(previous, node->origin.get()) != node->origin.get())
      text += fmt::format("  // {}{}", place_prefix(node->origin), node->origin->op);
    text += '\n';
  }
  for (const auto& [name, node] : graph.outputs)
    text += fmt::format("output {} = %{}\n", quote(name), node->id);
  for (const auto& [input, next] : graph.updates)
    text += fmt::format("update {} = %{}\n", quote(graph.inputs[input].name), next->id);
  return text;
}

}  // namespace kerf::dsl
