#include "codegen/lower/join_subrows.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/families/row/row_limits.hpp"
#include "codegen/plan.hpp"
#include "dsl/ops/monoid.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

// Larger chains would not fit one block's shared memory and registers, and so would gain nothing.
constexpr std::int64_t max_joined_length = 2048;
constexpr std::size_t max_chain = 8;

bool runs_along_rows(const Node& node) {
  if (!node.is_collective() || node.is_ragged()) return false;
  const Extents extents = extents_of(node);
  return extents.channels == 1 && extents.rows != 0 && extents.length != 0 && fits_row_family(extents);
}

/// Whether the op leaves each element in the outer row that it was in. A wrong guess costs speed only.
bool keeps_outer_rows(const Node& node) {
  switch (node.op) {
    case Op::pointwise:
    case Op::assume:
    case Op::reshape:
    case Op::part: return true;
    case Op::broadcast:
      return node.operands[0]->rank() == 0 ||
             (node.operands[0]->rank() == node.rank() && node.operands[0]->shape[0] == node.shape[0]);
    case Op::permute: return node.dims[0] == 0;
    case Op::slice:
    case Op::select:
    case Op::cat:
    case Op::gather: return node.axis > 0;
    default: return false;
  }
}

/// The sets of row collectives that feed each other.
std::map<int, Nodes> find_chains(const GraphData& graph) {
  std::vector<int> parent(graph.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int id) {
    while (parent[id] != id) id = parent[id] = parent[parent[id]];
    return id;
  };
  std::vector<bool> carries_result(graph.size());
  const Nodes nodes = graph.live_nodes();
  for (const Node* node : nodes) {
    carries_result[node->id] = runs_along_rows(*node);
    if (!carries_result[node->id] && !keeps_outer_rows(*node)) continue;
    for (const Node* operand : node->operands) {
      if (!carries_result[operand->id]) continue;
      parent[root(node->id)] = root(operand->id);
      carries_result[node->id] = true;
    }
  }
  std::map<int, Nodes> chains;
  for (const Node* node : nodes) {
    if (runs_along_rows(*node)) chains[root(node->id)].push_back(node);
  }
  return chains;
}

/// For each collective that should be joined, how many of its rows make one outer row.
using Subrows = std::unordered_map<const Node*, std::int64_t>;

Subrows choose_subrows(const Nodes& chain, const Request& request) {
  if (chain.size() > max_chain) return {};
  const Dim outer = extents_of(**std::ranges::min_element(chain, {}, [&](const Node* node) {
                      return request.typical(extents_of(*node).rows);
                    })).rows;
  const auto needs_no_join = [&](const Node* node) {
    return extents_of(*node).rows == outer ? node->op != Op::least
                                           : is_subrow_of(extents_of(*chain[0]), *node);
  };
  // A later reduction of whole rows may read the totals of subrows at any position.
  const auto is_outer = [&](const Node* node) { return extents_of(*node).rows == outer; };
  if (std::ranges::all_of(chain, needs_no_join) && std::ranges::is_partitioned(chain, is_outer)) return {};
  Subrows subrows;
  std::int64_t longest = 0;
  std::int64_t buffered_bytes = 0;
  for (const Node* node : chain) {
    const Extents extents = extents_of(*node);
    const std::int64_t count = (extents.rows / outer).constant().value_or(0);
    if (count < 1 || count > max_joined_length || outer * count != extents.rows) return {};
    longest = std::max(longest, count * range_of(extents.length).high);
    // A total is the last element of its subrow, which an empty one lacks.
    if (count > 1 && (node->op == Op::least || !proves_less(0, extents.length))) return {};
    if (count > 1) subrows[node] = count;
    for (const Node* value : node->values()) buffered_bytes += bytes_of(compute_type(value->dtype));
  }
  return longest <= max_joined_length && 2 * longest * buffered_bytes <= max_row_buffer_bytes ? subrows
                                                                                              : Subrows();
}

/// The monoid with one more part, which says that a subrow has started and all before it is forgotten.
Monoid restarting(const TracedMonoid& monoid) {
  Values identity = monoid.identity;
  identity.emplace_back(false);
  return {identity, [&monoid](const Values& earlier, const Values& later) {
            const Values a(earlier.begin(), earlier.end() - 1);
            const Values b(later.begin(), later.end() - 1);
            Values both;
            for (const Value& part : monoid.combined)
              both.push_back(where(later.back(), b[both.size()], instantiate(part, a, b)));
            both.push_back(earlier.back() | later.back());
            return both;
          }};
}

Value joined_part(const GraphRef& graph, const Node& part, std::int64_t subrows) {
  const Node& collective = *part.operands[0];
  const auto [kind, arity, exclusive, reverse] = collective.collective;
  const auto [rows, length, channels] = extents_of(collective);
  const Shape joined{rows / subrows, length * subrows};
  const Value starts = index_along(joined, 1) % as_value(length) == as_value(reverse ? length - 1 : 0);
  Values operands = values_of(graph, collective.values());
  for (Value& operand : operands) operand = reshape(operand, joined);
  operands.push_back(broadcast_to(starts, joined));

  const TracedMonoid monoid = monoid_of(graph, collective);
  Value result =
      scan_with(operands, trace(restarting(monoid), operands), 1, {exclusive, reverse})[part.index];
  if (exclusive) result = where(starts, monoid.identity[part.index], result);
  if (collective.op == Op::reduce) result = narrow(reshape(result, {rows, length}), 1, length - 1, 1);
  return reshape(result, part.shape);
}

}  // namespace

GraphRef join_subrows(const GraphRef& graph, const Request& request) {
  Subrows subrows;
  for (const auto& [id, chain] : find_chains(*graph)) subrows.merge(choose_subrows(chain, request));
  if (subrows.empty() || request.tiles_only) return graph;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node copy) {
    const auto found = old.op == Op::part ? subrows.find(old.operands[0]) : subrows.end();
    return found == subrows.end() ? target->intern(std::move(copy))
                                  : adopt(target, joined_part(target, copy, found->second));
  });
}

}  // namespace kerf::codegen
