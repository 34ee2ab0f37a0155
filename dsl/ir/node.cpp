#include "dsl/ir/node.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "dsl/symbolic/polynomial.hpp"
#include "support/hash.hpp"

namespace kerf::dsl {
namespace {

template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
std::uint64_t hash(T value) {
  return static_cast<std::uint64_t>(value);
}
std::uint64_t hash(const std::string& text) { return text.size(); }
std::uint64_t hash(const Collective& c) { return mix(mix(hash(c.kind), hash(c.exclusive)), hash(c.reverse)); }

template <class T>
std::uint64_t hash(const std::vector<T>& items) {
  using dsl::hash;
  std::uint64_t result = items.size();
  for (const T& item : items) {
    if constexpr (std::is_pointer_v<T>) {
      result = mix(result, item->id);
    } else {
      result = mix(result, hash(item));
    }
  }
  return result;
}

std::string describe_collective(const Node& node) {
  constexpr std::array scans{"cumsum",       "cumprod", "cummax",      "cummin",
                             "logcumsumexp", "scan",    "linear_scan", "scan"};
  constexpr std::array reductions{"sum",       "prod",         "amax",   "amin",
                                  "logsumexp", "arg-extremum", "reduce", "reduce"};
  if (node.op == Op::least) return "topk";
  const Collective& c = node.collective;
  return std::string(c.reverse ? "reverse " : "") + (c.exclusive ? "exclusive " : "") +
         (node.op == Op::scan ? scans : reductions).at(static_cast<std::size_t>(c.kind));
}

}  // namespace

std::uint64_t hash(const Node& node) {
  std::uint64_t result = 0;
  std::apply([&](const auto&... attribute) { ((result = mix(result, hash(attribute))), ...); },
             node.attributes());
  return result;
}

std::string describe(const Node& node) {
  constexpr std::array names{
      "input",     "scalar", "constant", "literal", "size",      "iota",        "parameter",
      "pointwise", "assume", "reshape",  "permute", "broadcast", "slice",       "select",
      "view",      "cat",    "gather",   "expand",  "gather",    "scatter_add", "lower_bound",
      "topk",      "sort",   "scan",     "reduce",  "topk",      "part",        "segment lookup"};
  static_assert(names.size() == static_cast<std::size_t>(Op::membership) + 1);
  if (node.op == Op::pointwise) return std::string(info(node.function).name);
  if (node.op == Op::part) return describe_collective(*node.operands[0]);
  return node.is_collective() ? describe_collective(node) : names.at(static_cast<std::size_t>(node.op));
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
