#include "codegen/lower/join_totals.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/monoid.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// How many elements make one partial total.
constexpr std::int64_t folds = 16;
/// Every part of a tensor, and of the partial totals, starts at a whole vector of any type.
constexpr std::int64_t alignment = 16;

bool is_plain_total(const Node& node) {
  if (node.op != Op::reduce || node.is_ragged() || node.collective.arity != 1) return false;
  const MonoidKind kind = node.collective.kind;
  const Node& x = *node.values()[0];
  return (kind == MonoidKind::sum || kind == MonoidKind::maximum || kind == MonoidKind::minimum) &&
         is_float(x.dtype) && product(node.shape) == 1 &&
         std::ranges::all_of(x.shape, [](const Dim& size) { return size.constant().value_or(0) > 0; });
}

/// Slices are taken along one axis, since a tensor with strides has no flat index that is cheap.
Value folded(const Value& tensor, const TracedMonoid& monoid) {
  const Value x = convert(tensor.rank() > 0 ? tensor : relabel(tensor, {1}), monoid.identity[0].dtype());
  const auto usable_size = [](const Dim& size) { return std::min(offset_of(size), folds * alignment); };
  const Shape shape = x.shape();
  const auto axis = static_cast<int>(std::ranges::max_element(shape, {}, usable_size) - shape.begin());
  const std::int64_t size = offset_of(shape[axis]);
  const std::int64_t unit = axis + 1 == x.rank() ? alignment : 1;
  const std::int64_t length = size / (folds * unit) * unit;
  Value partial = narrow(x, axis, 0, length);
  for (std::int64_t fold = 1; fold < folds; ++fold)
    partial = instantiate(monoid.combined[0], {partial}, {narrow(x, axis, fold * length, length)});
  const auto as_line = [&](const Value& part) {
    const std::int64_t count = offset_of(product(part.shape()));
    return extend(relabel(part, {count}), 0, 0, (alignment - count % alignment) % alignment,
                  monoid.identity[0]);
  };
  return cat({as_line(partial), as_line(narrow(x, axis, folds * length, size - folds * length))}, 0);
}

/// A total of all axes flattens its operand first.
const Node* before_flattening(const Node* x) {
  const auto is_constant = [](const Dim& size) { return size.constant().has_value(); };
  while (x->op == Op::reshape && std::ranges::all_of(x->operands[0]->shape, is_constant)) x = x->operands[0];
  return x;
}

Value totals_of(const Values& tensors, MonoidKind kind) {
  const TracedMonoid monoid = builtin_monoid(kind, compute_type(tensors[0].dtype()));
  Values partials;
  Values offsets;
  std::int64_t end = 0;
  const auto mark_end = [&] { offsets.push_back(relabel(literal(Scalar::of_integer(end), i64), {1})); };
  mark_end();
  for (const Value& tensor : tensors) {
    end += offset_of(partials.emplace_back(folded(tensor, monoid)).size(0));
    mark_end();
  }
  return reduce_with({cat(partials, 0)}, monoid, Segments::from_offsets(cat(offsets, 0)), false)[0];
}

/// Totals that can be joined.
struct Lot {
  Nodes reductions;
  /// In the new graph.
  Values tensors;
  std::optional<Value> totals;
};

}  // namespace

GraphRef join_totals(const GraphRef& graph, const Request& request) {
  // Only totals that need no other collective are taken, so that none waits for another of its lot.
  std::vector<bool> needs_collective(graph->size());
  std::map<std::pair<MonoidKind, DType>, Lot> lots;
  Nodes order = graph->live_nodes();
  for (const Node* node : order) {
    const bool waits =
        std::ranges::any_of(node->operands, [&](const Node* x) { return needs_collective[x->id]; });
    needs_collective[node->id] = waits || node->is_collective();
    if (!waits && is_plain_total(*node))
      lots[{node->collective.kind, compute_type(node->values()[0]->dtype)}].reductions.push_back(node);
  }
  std::unordered_map<const Node*, Lot*> lot_of;
  for (auto& [key, lot] : lots) {
    if (std::ssize(lot.reductions) <= request.policy().launch.most_separate_totals) continue;
    for (const Node* node : lot.reductions) lot_of[node] = &lot;
  }
  if (lot_of.empty()) return graph;

  // All tensors of a lot must exist before any of its totals is used.
  std::ranges::stable_sort(order, {}, [&](const Node* node) {
    return !needs_collective[node->id] ? 0 : lot_of.contains(node) ? 1 : 2;
  });
  return rewrite(*graph, order, [&](const GraphRef& target, const Node& old, Node node) {
    if (lot_of.contains(&old))
      lot_of[&old]->tensors.push_back(value_of(target, before_flattening(node.values()[0])));
    if (old.op != Op::part || !lot_of.contains(old.operands[0])) return target->intern(std::move(node));
    Lot& lot = *lot_of[old.operands[0]];
    if (!lot.totals) lot.totals = totals_of(lot.tensors, old.operands[0]->collective.kind);
    const auto place = std::ranges::find(lot.reductions, old.operands[0]) - lot.reductions.begin();
    return adopt(target, relabel(convert(narrow(*lot.totals, 0, place, 1), old.dtype), old.shape));
  });
}

}  // namespace kerf::codegen
