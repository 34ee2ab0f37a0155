#include "codegen/emit/binder.hpp"

#include <algorithm>

#include "codegen/ir/fold.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The start of a peeled row does. A read that is the same for all elements is needed before it too.
bool rises_along_run(const Dim& bound) {
  const auto linear = linear_in_index(bound, slot::element);
  return linear && linear->slope == 1;
}

bool is_same_for_all(const Expr* x) {
  return std::ranges::none_of(post_order({x}), [](const Expr* part) {
    return part->kind == ExprKind::code || std::ranges::any_of(all_dims(*part), has_index);
  });
}

Guard coarsened(const Guard& guard) {
  Guard result;
  for (const Dim& condition : guard) add_condition(result, coarsen(condition));
  return result;
}

}  // namespace

Replacement replace_coordinates(const Placement& at) {
  return [at](const Atom& atom) -> std::optional<Dim> {
    if (atom.kind != AtomKind::index || atom.slot < slot::row || atom.slot > slot::channel)
      return std::nullopt;
    return atom.slot == slot::row ? at.row : atom.slot == slot::position ? at.position : at.channel;
  };
}

Dim at_first_steps(const Dim& condition, unsigned loops) {
  return substitute_indices(condition, [&](const Atom& atom) {
    return is_loop_counter(atom) && (loops >> (atom.slot - slot::run) & 1) == 0 ? std::optional(Dim(0))
                                                                                : std::nullopt;
  });
}

Dim coarsen(const Dim& condition) {
  Dim best = condition;
  for (const Term& term : terms_of(condition)) {
    const Dim coarse = condition / std::abs(term.coefficient);
    if (weight(coarse) < weight(best)) best = coarse;
  }
  return best;
}

Binder::Binder(Arguments& arguments, Placement placement, Held held)
    : arguments_(arguments),
      placement_(std::move(placement)),
      held_(std::move(held)),
      rewrite_(arguments.context.pool, replace_coordinates(placement_),
               [this](const Expr& old, Expr copy) { return bind(old, std::move(copy)); }) {}

Source Binder::bind(int buffer, const Source& old) {
  // The offset comes first, while the coordinates' ranges can still cancel its divisions.
  return {old.node,
          {rewrite_(arguments_.addressing.offset(buffer, old.indices))},
          coarsen(rewrite_(old.chosen)),
          buffer};
}

const Expr* Binder::bind(const Expr& old, Expr copy) {
  ExprPool& pool = arguments_.context.pool;
  if (const auto found = placement_.known.find(&old); found != placement_.known.end()) return found->second;
  if (copy.kind == ExprKind::function && placement_.folds) return folded(pool, std::move(copy));
  if (copy.kind == ExprKind::held || copy.kind == ExprKind::buffered) copy = held_(std::move(copy));
  if (copy.kind == ExprKind::test) copy.dims[0] = coarsen(copy.dims[0]);
  for (std::size_t i = 0; i < old.sources.size(); ++i) {
    copy.sources[i] = bind(arguments_.context.memory.buffer_of(old.sources[i].node), old.sources[i]);
  }
  if (copy.kind == ExprKind::read || copy.kind == ExprKind::buffered) {
    // A read that some loop does not change is made once, if that loop's first element exists.
    copy.guard = coarsened(copy.guard);
    const unsigned loops = pool.intern(copy)->loops;
    const bool is_plain = placement_.plain_bounds && old.inputs.empty();
    for (const Dim& bound : is_plain ? *placement_.plain_bounds : placement_.bounds) {
      if ((loops & element_loop) != 0 || !rises_along_run(bound))
        add_condition(copy.guard, coarsen(at_first_steps(bound, loops)));
    }
    if (placement_.limits && placement_.limits->contains(&old)) {
      for (const Mask& mask : placement_.limits->at(&old))
        add_condition(copy.guard, passes_anywhere(mask, loops));
    }
  }
  return pool.intern(std::move(copy));
}

/// A condition for a read that varies with `read_loops`, which holds if the mask passes for any of a run's
/// elements. Where none is found it is 0, which always holds.
Dim Binder::passes_anywhere(const Mask& mask, unsigned read_loops) {
  ExprPool& pool = arguments_.context.pool;
  if (reads_inside(*mask.condition)) {
    const Expr* inside = rewrite_(mask.condition);
    return read_loops != 0 && (inside->loops & ~read_loops) == 0 ? ExprPool::condition_for(inside) : 0;
  }
  const unsigned loops = read_loops & run_loop;
  // The mask passes where low < high, or low <= high.
  const Expr* low = rewrite_(mask.condition->operands[mask.passes ? 0 : 1]);
  const Expr* high = rewrite_(mask.condition->operands[mask.passes ? 1 : 0]);
  const bool is_strict = (mask.condition->function == Function::less) == mask.passes;
  if (!as_index(*low) && !as_index(*high)) return 0;
  const Expr* loaded = !as_index(*low) ? low : !as_index(*high) ? high : nullptr;
  // A single element would wait as long for a limit of its own as for itself.
  if (read_loops == loops && !(loaded && is_same_for_all(loaded))) return 0;
  const Dim margin = as_index(*high).value_or(0) - as_index(*low).value_or(0) - (is_strict ? 1 : 0);
  const Dim first = at_first_steps(margin, loops);
  const Dim steps = margin - first;
  const unsigned varies = pool.loops_of(first) | (loaded ? loaded->loops : 0);
  bool are_known = true;
  for_each_symbol(steps, [&](const Atom& atom) { are_known &= is_loop_counter(atom); });
  if (!are_known || (varies & ~loops) != 0) return 0;
  const Dim widest = first + range_of(steps).high;
  if (!loaded) return coarsen(widest);
  const Expr* limit = pool.convert(loaded, i64);
  return ExprPool::condition_for(
      pool.apply(Function::less_equal, boolean,
                 loaded == low ? Exprs{limit, pool.index(widest)} : Exprs{pool.index(-widest), limit}));
}

BoundStore Binder::operator()(const Store& store) {
  Guard guard = rewrite_.guard(store.guard);
  guard.insert(guard.end(), placement_.bounds.begin(), placement_.bounds.end());
  const Expr* value =
      arguments_.context.pool.convert(store.value, arguments_.context.memory[store.buffer].dtype);
  return {bind(store.buffer, {nullptr, store.indices}), rewrite_(value), coarsened(guard), store.mode,
          placement_.loops};
}

const Expr* Binder::exists() const {
  ExprPool& pool = arguments_.context.pool;
  const Expr* all = nullptr;
  for (const Dim& bound : coarsened(placement_.bounds)) {
    const Expr* test = pool.intern({.kind = ExprKind::test, .dtype = boolean, .dims = {bound}});
    all = all ? pool.apply(Function::bit_and, boolean, {all, test}) : test;
  }
  return all;
}

}  // namespace kerf::codegen
