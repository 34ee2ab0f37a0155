#include "codegen/emit/binder.hpp"

#include <algorithm>

#include "codegen/ir/fold.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

Replacement replace_coordinates(const Placement& at) {
  return [at](const Atom& atom) -> std::optional<Dim> {
    if (atom.kind != AtomKind::index || atom.slot < slot::row || atom.slot > slot::channel)
      return std::nullopt;
    return atom.slot == slot::row ? at.row : atom.slot == slot::position ? at.position : at.channel;
  };
}

/// The start of a peeled row does. A read that is the same for all elements is needed before it too.
bool rises_along_run(const Dim& bound) {
  const auto linear = linear_in_index(bound, slot::element);
  return linear && linear->slope == 1;
}

Guard coarsened(const Guard& guard) {
  Guard result;
  for (const Dim& condition : guard) add_condition(result, coarsen(condition));
  return result;
}

}  // namespace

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
  }
  return pool.intern(std::move(copy));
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
