#include "codegen/ir/group.hpp"

#include <algorithm>

namespace kerf::codegen {
namespace {

void append(Exprs& all, const Exprs& more) { all.insert(all.end(), more.begin(), more.end()); }

}  // namespace

bool Group::has_scan() const {
  return std::ranges::any_of(stages, [](const Stage& stage) { return stage.node->op == dsl::Op::scan; });
}

bool Group::stores_totals() const {
  return std::ranges::any_of(stores, [](const GroupStore& store) { return store.per_total_of != nullptr; });
}

bool Group::stores_elements() const {
  return std::ranges::any_of(stores, [](const GroupStore& store) { return !store.per_total_of; });
}

bool Group::stages_skip_gaps() const {
  return has_gaps() &&
         std::ranges::all_of(stages, [](const Stage& stage) { return stage.node->is_ragged(); });
}

bool Group::reads_totals() const {
  const auto is_later = [](const Stage& stage) { return stage.phase > 0; };
  return std::ranges::any_of(stages, &Stage::gives_totals) &&
         (stores_elements() || std::ranges::any_of(stages, is_later));
}

Extents extents_around(const Shape& shape, int axis) {
  const std::span<const Dim> all(shape);
  return {dsl::product(all.first(axis)), shape[axis], dsl::product(all.subspan(axis + 1))};
}

Extents extents_of(const dsl::Node& collective) {
  return extents_around(collective.values()[0]->shape, collective.axis);
}

bool is_free_total(const dsl::Node& node) {
  return node.op == dsl::Op::reduce && !node.is_ragged() && commutes(node.collective.kind);
}

std::optional<bool> direction_of(const dsl::Node& node) {
  if (node.op == dsl::Op::reduce && commutes(node.collective.kind)) return std::nullopt;
  return node.collective.reverse;
}

Store rewritten(ExprRewriter& rewrite, const Store& store) {
  return {store.buffer, rewrite.indices(store.indices), rewrite(store.value), rewrite.guard(store.guard),
          store.mode};
}

Exprs roots_of(const ExprPool& pool, const Store& store) {
  Exprs roots{store.value};
  append(roots, pool.behind(store.indices));
  append(roots, pool.behind(store.guard));
  return roots;
}

Exprs roots_of(const ExprPool& pool, const std::vector<Store>& stores) {
  Exprs roots;
  for (const Store& store : stores) append(roots, roots_of(pool, store));
  return roots;
}

Exprs roots_of(const ExprPool& pool, const Group& group) {
  Exprs roots;
  if (group.key) roots.push_back(group.key);
  for (const Stage& stage : group.stages) append(roots, stage.operands);
  for (const GroupStore& placed : group.stores) append(roots, roots_of(pool, placed.store));
  return roots;
}

bool uses_fact(const ExprPool& pool, const Group& group, dsl::SegmentFact fact) {
  return std::ranges::any_of(post_order(roots_of(pool, group)), [&](const Expr* x) {
    return x->kind == ExprKind::held && x->node->op == dsl::Op::membership && x->node->fact == fact;
  });
}

dsl::Nodes nodes_read(const Exprs& roots) {
  dsl::Nodes nodes;
  std::unordered_set<const dsl::Node*> seen;
  for (const Expr* x : post_order(roots)) {
    if (x->kind == ExprKind::search && seen.insert(x->node).second) nodes.push_back(x->node);
    for (const Source& source : x->sources) {
      if (seen.insert(source.node).second) nodes.push_back(source.node);
    }
  }
  return nodes;
}

}  // namespace kerf::codegen
