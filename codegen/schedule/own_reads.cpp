#include "codegen/schedule/own_reads.hpp"

#include <algorithm>

#include "codegen/families/family.hpp"

namespace kerf::codegen {

using namespace dsl;

namespace {

Exprs reads_from(const Context& context, const Exprs& roots, int buffer) {
  const auto is_there = [&](const Node* node) { return context.memory.buffer_of(node) == buffer; };
  Exprs reads = post_order(roots);
  std::erase_if(reads, [&](const Expr* x) {
    return x->kind == ExprKind::search ? !is_there(x->node)
                                       : std::ranges::none_of(x->sources, is_there, &Source::node);
  });
  return reads;
}

/// Whether a thread that makes this read also makes the store, and to that element.
bool is_stored_to(const Expr& read, const Store& store) {
  const auto holds = [&](const Dim& condition) { return std::ranges::count(read.guard, condition) > 0; };
  return (store.mode == StoreMode::assign || store.mode == StoreMode::scatter) && read.sources.size() == 1 &&
         read.sources[0].indices == store.indices && std::ranges::all_of(store.guard, holds);
}

/// A store's own value counts only where the store is made, whatever guards the reads in it have.
bool is_own_in_value(const Context& context, const Store& store, int old) {
  Store unguarded = store;
  unguarded.guard.clear();
  Exprs place = context.pool.behind(store.indices);
  std::ranges::copy(context.pool.behind(store.guard), std::back_inserter(place));
  return reads_from(context, place, old).empty() &&
         std::ranges::all_of(reads_from(context, {store.value}, old),
                             [&](const Expr* read) { return is_stored_to(*read, unguarded); });
}

}  // namespace

bool reads_only_own(const Context& context, const std::vector<Store>& stores, Replacing buffers) {
  const auto is_own = [&](const Expr* read) {
    return std::ranges::any_of(stores, [&](const Store& store) {
      return store.buffer == buffers.next && store.mode == StoreMode::assign && is_stored_to(*read, store);
    });
  };
  return std::ranges::all_of(stores, [&](const Store& store) {
    if (store.buffer == buffers.next) return is_own_in_value(context, store, buffers.old);
    const Exprs reads = reads_from(context, roots_of(context.pool, store), buffers.old);
    return store.mode == StoreMode::report ? reads.empty() : std::ranges::all_of(reads, is_own);
  });
}

bool reads_only_own(const Context& context, const Group& group, Replacing buffers, bool is_sole_writer) {
  if (is_counted(group.form) && context.memory.buffer_of(group.descriptor) == buffers.old) return false;
  if (group.key && !reads_from(context, {group.key}, buffers.old).empty()) return false;
  const auto writes = [&](const GroupStore& placed) { return placed.store.buffer == buffers.next; };
  const GroupStore& writer = *std::ranges::find_if(group.stores, writes);
  const bool holds_elements = group.family->keeps_rows && is_sole_writer && !writer.per_total_of &&
                              writer.store.mode == StoreMode::assign &&
                              std::ranges::count_if(group.stores, writes) == 1;
  const auto are_own = [&](const Exprs& roots, const Extents& extents, bool is_by_element) {
    return std::ranges::all_of(reads_from(context, roots, buffers.old), [&](const Expr* read) {
      return holds_elements && is_by_element && extents == writer.extents &&
             is_stored_to(*read, writer.store);
    });
  };
  const auto is_safe_stage = [&](const Stage& stage) { return are_own(stage.operands, stage.extents, true); };
  const auto is_safe_store = [&](const GroupStore& placed) {
    if (writes(placed)) return is_own_in_value(context, placed.store, buffers.old);
    return are_own(roots_of(context.pool, placed.store), placed.extents,
                   !placed.per_total_of && placed.store.mode != StoreMode::report);
  };
  return std::ranges::all_of(group.stages, is_safe_stage) && std::ranges::all_of(group.stores, is_safe_store);
}

}  // namespace kerf::codegen
