#include "runtime/arguments/host_numbers.hpp"

#include <fmt/core.h>

#include "dsl/symbolic/polynomial.hpp"

namespace kerf::runtime {
using namespace dsl;

HostNumbers::HostNumbers(const GraphData& graph) {
  Nodes conversions = graph.live_nodes();
  std::erase_if(conversions, [](const Node* node) { return !node->must_fit; });
  std::unordered_map<const Node*, std::size_t> numbers;
  for (const Node* node : reachable_from(conversions)) {
    numbers[node] = steps_.size();
    Step& step = steps_.emplace_back(Step{node, {}});
    for (const Node* operand : node->operands) step.operands.push_back(numbers.at(operand));
  }
}

void HostNumbers::check(const Sizes& sizes, const std::vector<Scalar>& scalars) const {
  std::vector<Scalar> values;
  values.reserve(steps_.size());
  for (const auto& [node, places] : steps_) {
    std::array<Scalar, max_function_arity> operands;
    for (std::size_t i = 0; i < places.size(); ++i) operands.at(i) = values[places[i]];
    const DType from = places.empty() ? node->dtype : node->operands.back()->dtype;
    if (node->must_fit && !fits(operands[0], from, node->dtype)) {
      throw ArgumentError(fmt::format("{}{}{}", place_prefix(node->origin),
                                      node->origin ? node->origin->op + ": " : "",
                                      misfit_text(operands[0], from, node->dtype)));
    }
    switch (node->op) {
      case Op::literal: values.push_back(node->value); break;
      case Op::scalar: values.push_back(scalars[node->index]); break;
      case Op::size: values.push_back(Scalar::of_integer(dsl::evaluate(node->dims[0], sizes))); break;
      case Op::assume: values.push_back(operands[0]); break;
      default:
        values.push_back(
            evaluate(node->function, node->dtype, from, std::span(operands).first(places.size())));
    }
  }
}

}  // namespace kerf::runtime
