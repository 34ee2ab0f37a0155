#include "importer/folding/fold.hpp"

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "importer/folding/fold_positions.hpp"
#include "importer/model.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// Unlike an obstacle it is not remembered, since a fold with less reserve may get further.
struct OutOfWork {};

using Memo = std::unordered_map<const Node*, Folded>;

/// Visits what `root` depends on and `memo` lacks, operands first. An obstacle passes to all that use it.
template <class Visit>
const Folded& fill(Memo& memo, const Node* root, const Visit& visit) {
  std::vector<std::pair<const Node*, std::size_t>> path{{root, 0}};
  while (!memo.contains(root)) {
    auto& [node, done] = path.back();
    if (done == node->operands.size()) {
      memo[node] = visit(*node);
      path.pop_back();
    } else if (const auto operand = memo.find(node->operands[done]); operand == memo.end()) {
      path.emplace_back(node->operands[done], 0);
    } else if (operand->second.obstacle.empty()) {
      ++done;
    } else {
      memo.emplace(node, Folded(operand->second));
      path.pop_back();
    }
  }
  return memo.at(root);
}

}  // namespace

Folded Folder::fold(const Value& x, std::int64_t reserve) {
  const Node* root = adopt(graph_, x);
  const Folded& survey =
      fill(surveyed_, root, [&](const Node& node) { return Folded{.obstacle = own_obstacle(node)}; });
  if (!survey.obstacle.empty()) return survey;
  const auto attempt = [&](const Node& node) {
    try {
      return Folded{compute(node)};
    } catch (const GraphError& error) {
      return Folded{.obstacle = error.what()};
    }
  };
  reserve_ = reserve;
  try {
    spend(1);
    const Folded& result = fill(results_, root, attempt);
    spend(std::ssize(result.elements));
    return result;
  } catch (const OutOfWork&) {
    return {.obstacle =
                fmt::format("it passes the limit of {} steps of arithmetic on shapes", max_folding_work)};
  }
}

std::string Folder::own_obstacle(const Node& node) const {
  if (node.op == Op::input) return "it depends on the input " + quote_name(graph_->inputs[node.index].name);
  const auto count = product(node.shape).constant();
  if (!std::ranges::all_of(node.shape, [](const Dim& size) { return size.constant().has_value(); }))
    return "it comes from a tensor of the open shape " + to_string(node.shape);
  if (*count > max_folded_elements)
    return fmt::format("it comes from a tensor of {} elements, and the limit is {}", *count,
                       max_folded_elements);
  return {};
}

void Folder::spend(std::int64_t work) {
  if (work_left_ - work < reserve_) throw OutOfWork();
  work_left_ -= work;
}

Elements Folder::compute(const Node& node) {
  const std::int64_t count = count_of(node);
  spend(node.op == Op::top_k ? count_of(*node.operands[0]) : count);
  if (node.operands.empty()) return leaf(node);
  const Elements& first = of(node.operands[0]);
  switch (node.op) {
    case Op::pointwise: return pointwise(node);
    case Op::scan:
    case Op::reduce: return collective(node);
    case Op::part: return {first.begin() + node.index * count, first.begin() + (node.index + 1) * count};
    default: break;
  }
  std::vector<const Elements*> operands;
  operands.reserve(node.operands.size());
  for (const Node* operand : node.operands) operands.push_back(&of(operand));
  return move_elements(node, operands);
}

Elements Folder::leaf(const Node& node) const {
  Elements elements(count_of(node));
  for (std::size_t i = 0; i < elements.size(); ++i) {
    Dim& value = elements[i].value;
    if (node.op == Op::literal) value = node.value.integer();
    if (node.op == Op::size) value = node.dims[0];
    if (node.op == Op::iota) value = i;
    if (node.op == Op::constant) {
      const Bytes& bytes = *graph_->declarations.constants[node.index];
      value = load(&bytes[i * size_of(node.dtype)], node.dtype).integer();
    }
  }
  return elements;
}

Element Folder::apply(const Node& node, const Elements& operands) {
  // The prover's time grows with the square of an expression.
  std::int64_t names = 0;
  for (const Element& x : operands) names += weight(x.value);
  spend(1 + names * (names + 16));
  return apply_pointwise(node, operands);
}

Elements Folder::pointwise(const Node& node) {
  Elements elements(count_of(node));
  Elements operands(node.operands.size());
  for (std::size_t i = 0; i < elements.size(); ++i) {
    for (std::size_t k = 0; k < operands.size(); ++k)
      operands[k] = of(node.operands[k])[node.operands[k]->rank() == 0 ? 0 : i];
    elements[i] = apply(node, operands);
  }
  return elements;
}

Elements Folder::combine(const Node& collective, const Elements& earlier, const Elements& later) {
  std::unordered_map<const Node*, Element> values;
  for (const Node* node : reachable_from(collective.combined())) {
    Elements operands;
    operands.reserve(node->operands.size());
    for (const Node* operand : node->operands) operands.push_back(values.at(operand));
    if (node->op == Op::parameter) {
      const std::int64_t arity = std::ssize(earlier);
      values[node] = node->index < arity ? earlier[node->index] : later[node->index - arity];
    } else {
      values[node] = operands.empty() ? of(node)[0] : apply(*node, operands);
    }
  }
  Elements combined;
  for (const Node* node : collective.combined()) combined.push_back(values.at(node));
  return combined;
}

Elements Folder::collective(const Node& node) {
  const auto [kind, arity, exclusive, reverse] = node.collective;
  const std::int64_t count = count_of(node);
  Elements results(arity * count);
  if (count == 0) return results;
  const Rows rows(*node.operands[0], node.axis);
  const auto put = [&](std::int64_t position, const Elements& tuple) {
    for (int part = 0; part < arity; ++part) results[part * count + position] = tuple[part];
  };
  for (std::int64_t row = 0; row < rows.count; ++row) {
    Elements total;
    for (const Node* identity : node.identity()) total.push_back(of(identity)[0]);
    for (std::int64_t step = 0; step < rows.length; ++step) {
      const std::int64_t position = rows.position(row, reverse ? rows.length - 1 - step : step);
      Elements next;
      for (const Node* operand : node.values()) next.push_back(of(operand)[position]);
      if (step > 0) next = combine(node, total, next);
      if (node.op == Op::scan) put(position, exclusive ? total : next);
      total = std::move(next);
    }
    if (node.op == Op::reduce) put(row, total);
  }
  return results;
}

}  // namespace kerf::importer
