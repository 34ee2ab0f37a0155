#include "dsl/ir/node.hpp"

#include <algorithm>
#include <unordered_set>

#include "dsl/symbolic/polynomial.hpp"
#include "support/hash.hpp"

namespace kerf::dsl {
namespace {

// Both in the order of their enums.
constexpr FormInfo form_table[] = {
    // name, is_counted, is_per_element
    {"dense", false, false},      {"offsets", true, false},   {"lengths", true, false},
    {"packed_info", true, false}, {"sorted_ids", true, true}, {"ids", false, true},
    {"flags", false, true},
};
constexpr MonoidInfo monoid_table[] = {
    // name, scan, reduction, commutes, is_single
    {"sum", "cumsum", "sum", true, true},
    {"product", "cumprod", "prod", true, true},
    {"maximum", "cummax", "amax", true, true},
    {"minimum", "cummin", "amin", true, true},
    {"logsumexp", "logcumsumexp", "logsumexp", true, true},
    {"arg_extremum", "scan", "arg-extremum", true, false},
    {"linear", "linear_scan", "reduce", false, false},
    {"custom", "scan", "reduce", false, false},
};
static_assert(std::size(form_table) == static_cast<std::size_t>(SegmentForm::flags) + 1);
static_assert(std::size(monoid_table) == static_cast<std::size_t>(MonoidKind::custom) + 1);

std::string describe_collective(const Node& node) {
  if (node.op == Op::least) return "topk";
  const Collective& c = node.collective;
  return std::string(c.reverse ? "reverse " : "") + (c.exclusive ? "exclusive " : "") +
         std::string(node.op == Op::scan ? info(c.kind).scan : info(c.kind).reduction);
}

}  // namespace

const FormInfo& info(SegmentForm form) { return form_table[static_cast<std::size_t>(form)]; }
const MonoidInfo& info(MonoidKind kind) { return monoid_table[static_cast<std::size_t>(kind)]; }

/// It leaves out the members that seldom tell two nodes apart.
std::uint64_t hash(const Node& node) {
  std::uint64_t result = mix(mix(static_cast<int>(node.op), static_cast<int>(node.function)),
                             mix(mix(node.axis, node.index), node.value.integer()));
  for (const Node* operand : node.operands) result = mix(result, operand->id);
  for (const auto* sizes : {&node.shape, &node.dims}) {
    for (const Dim& size : *sizes) result = mix(result, hash(size));
  }
  return result;
}

std::string describe(const Node& node) {
  if (node.op == Op::pointwise) return std::string(info(node.function).name);
  if (node.op == Op::scatter || node.op == Op::overwrite) {
    const auto way = static_cast<std::size_t>(node.combine);
    return way == 0 ? "scatter" : "scatter_" + std::string(combine_names[way]);
  }
  if (node.op == Op::part) return describe_collective(*node.operands[0]);
  return node.is_collective() ? describe_collective(node) : std::string(info(node.op).name);
}

Nodes reachable_from(std::span<const Node* const> roots) {
  std::unordered_set<const Node*> seen;
  Nodes found;
  const auto reach = [&](const Node* node) {
    if (seen.insert(node).second) found.push_back(node);
  };
  std::ranges::for_each(roots, reach);
  for (std::size_t next = 0; next < found.size();) std::ranges::for_each(found[next++]->operands, reach);
  std::ranges::sort(found, {}, &Node::id);
  return found;
}

}  // namespace kerf::dsl
