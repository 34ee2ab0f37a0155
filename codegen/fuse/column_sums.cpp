#include "codegen/fuse/column_sums.hpp"

#include <algorithm>

#include "codegen/families/family.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "codegen/fuse/attach_store.hpp"
#include "codegen/fuse/join_group.hpp"
#include "codegen/schedule/demand.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A longer row and its sums would not fit the registers of a block.
constexpr std::int64_t max_summed_length = 8192;

bool is_column_sum(const Node& node) {
  if (!is_free_total(node)) return false;
  const Extents extents = extents_of(node);
  return extents.rows == 1 && !is_narrow(extents.channels);
}

/// As many as the GPU holds at once. Nothing if each would take too few rows to pay for its partial sums.
std::optional<Dim> teams_for(const Request& request, const Group& group) {
  const std::int64_t longest = longest_row(group);
  const std::int64_t teams = std::max<std::int64_t>(
      request.target->multiprocessors * request.policy().row.summed_elements / power_at_least(longest), 1);
  if (request.batch_invariant || longest > max_summed_length ||
      request.typical(group.extents.rows) < 4 * teams)
    return std::nullopt;
  return min(group.extents.rows, teams);
}

}  // namespace

Nodes with_column_sums_last(const GraphData& graph) {
  Nodes nodes = graph.live_nodes();
  std::vector<bool> is_late(graph.size());
  for (const Node* node : nodes) {
    is_late[node->id] = is_column_sum(*node) || std::ranges::any_of(node->operands, [&](const Node* operand) {
                          return is_late[operand->id];
                        });
  }
  std::ranges::stable_partition(nodes, [&](const Node* node) { return !is_late[node->id]; });
  return nodes;
}

std::optional<Stage> try_add_column_sum(const Context& context, Group& group, const Stage& stage,
                                        std::deque<Node>& made) {
  const Extents& own = group.extents;
  const auto is_plain = [](const Stage& other) { return other.node->op == Op::reduce; };
  if (!is_column_sum(*stage.node) || !group.family->sums_columns || own.channels != 1 ||
      stage.extents.length != own.rows || stage.extents.channels != own.length ||
      !std::ranges::all_of(group.stages, is_plain))
    return std::nullopt;
  const std::optional<Dim> teams = group.teams ? group.teams : teams_for(context.request, group);
  if (!teams) return std::nullopt;

  // A node of its own, so that nothing takes the partial sums for the whole ones.
  Stage first = stage;
  first.node = &made.emplace_back(*stage.node);
  first.is_down_columns = true;
  Group trial = group;
  if (join_group(context.pool, trial, first, group) ||
      !shares_a_stream(context, group, trial.stages.back().operands))
    return std::nullopt;
  group = std::move(trial);
  group.teams = teams;

  Stage second{stage.node, {1, *teams, own.length}, {}};
  for (int index = 0; const Node* value : stage.node->values()) {
    const DType type = compute_type(value->dtype);
    const Node* part = &made.emplace_back(Node{.op = Op::part,
                                               .dtype = type,
                                               .shape = {*teams, own.length},
                                               .operands = {first.node},
                                               .index = index++});
    const int buffer = context.memory.add_workspace("partial sums", type, part->shape);
    context.memory.assign(part, buffer);
    const Expr* held =
        context.pool.intern({.kind = ExprKind::held, .dtype = type, .dims = {0}, .node = part});
    group.stores.push_back({.store = {buffer, {row_symbol(*teams), position_symbol(own.length)}, held},
                            .extents = {*teams, own.length, 1},
                            .is_per_team = true});
    second.operands.push_back(
        context.pool.intern({.kind = ExprKind::read,
                             .dtype = type,
                             .sources = {{part, {position_symbol(*teams), channel_symbol(own.length)}}}}));
  }
  return second;
}

}  // namespace kerf::codegen
