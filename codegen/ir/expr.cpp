#include "codegen/ir/expr.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "dsl/symbolic/bounds.hpp"
#include "support/hash.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

void append_post_order(const Expr* x, std::unordered_set<const Expr*>& seen, Exprs& order) {
  if (!seen.insert(x).second) return;
  for (const Expr* input : x->inputs) append_post_order(input, seen, order);
  order.push_back(x);
}

}  // namespace

std::vector<Dim> all_dims(const Expr& x) {
  std::vector<Dim> dims = x.dims;
  dims.insert(dims.end(), x.guard.begin(), x.guard.end());
  for (const Source& source : x.sources) {
    dims.insert(dims.end(), source.indices.begin(), source.indices.end());
    dims.push_back(source.chosen);
  }
  return dims;
}

void add_condition(Guard& guard, const Dim& nonnegative) {
  if (!proves_nonnegative(nonnegative) && std::ranges::count(guard, nonnegative) == 0)
    guard.push_back(nonnegative);
}

std::size_t ExprPool::Hash::operator()(const Expr* x) const {
  std::uint64_t result = mix(mix(mix(static_cast<int>(x->kind), static_cast<int>(x->function)), x->number),
                             std::hash<std::string>()(x->text));
  for (const Expr* operand : x->operands) result = mix(result, operand->id);
  for (const Source& source : x->sources) result = mix(result, source.node->id);
  for (const Dim& dim : all_dims(*x)) result = mix(result, hash(dim));
  return mix(result, x->node ? x->node->id : 0);
}

const Expr* ExprPool::find(const Expr& x) const {
  const auto found = interned_.find(&x);
  return found == interned_.end() ? nullptr : *found;
}

const Expr* ExprPool::intern(Expr x) {
  if (const Expr* existing = find(x)) return existing;
  x.id = static_cast<int>(exprs_.size());
  x.inputs = behind(all_dims(x));
  x.inputs.insert(x.inputs.end(), x.operands.begin(), x.operands.end());
  x.loops = x.kind == ExprKind::code ? static_cast<unsigned>(x.number) : 0;
  x.is_late = x.kind >= ExprKind::held;
  for (const Dim& dim : all_dims(x)) x.loops |= loops_of(dim);
  for (const Expr* input : x.inputs) {
    x.loops |= input->loops;
    x.is_late |= input->is_late;
  }
  return *interned_.insert(&exprs_.emplace_back(std::move(x))).first;
}

const Expr* ExprPool::literal(Scalar value, DType type) {
  return intern({.kind = ExprKind::literal, .dtype = type, .number = value.integer()});
}

const Expr* ExprPool::index(const Dim& x) {
  return intern({.kind = ExprKind::index, .dtype = i64, .dims = {x}});
}

const Expr* ExprPool::apply(Function function, DType result, Exprs operands) {
  // Gradients of products are full of this, which the compiler cannot see through.
  if (function == Function::absorbing_multiply && result == f32) {
    const auto one = std::ranges::find(operands, literal(Scalar::of_real(1), f32));
    if (one != operands.end()) return operands[one == operands.begin() ? 1 : 0];
  }
  return intern(
      {.kind = ExprKind::function, .dtype = result, .operands = std::move(operands), .function = function});
}

const Expr* ExprPool::quick(const Expr* x) {
  using enum Function;
  constexpr std::array have_quick_forms{exp, sigmoid, silu, gelu, tanh, erfc, divide, maximum};
  if (x->kind != ExprKind::function || x->dtype != f32 ||
      std::ranges::count(have_quick_forms, x->function) == 0)
    return x;
  Expr copy = *x;
  copy.number = 1;
  return intern(std::move(copy));
}

const Expr* ExprPool::convert(const Expr* x, DType type) {
  if (x->dtype == type) return x;
  if (x->kind == ExprKind::literal && !is_narrow_float(type))
    return literal(dsl::convert(Scalar::of_integer(x->number), x->dtype, type), type);
  // The narrow floats convert only to and from f32.
  if (x->dtype != f32 && type != f32 && (is_narrow_float(x->dtype) || is_narrow_float(type)))
    x = convert(x, f32);
  return apply(Function::convert, type, {x});
}

const Expr* ExprPool::as_i32(const Expr* x) {
  if (x->dtype != i64) return x->dtype == i32 ? x : nullptr;
  if (x->kind == ExprKind::literal) return std::in_range<std::int32_t>(x->number) ? convert(x, i32) : nullptr;
  const bool is_widened =
      x->kind == ExprKind::function && x->function == Function::convert && x->operands[0]->dtype == i32;
  return is_widened ? x->operands[0] : nullptr;
}

const Expr* ExprPool::choose(const Expr* condition, const Expr* if_true, const Expr* if_false) {
  // Registers have 32 bits.
  if (const Expr* narrow = as_i32(if_true);
      narrow && narrow != if_true && if_true->kind != ExprKind::literal) {
    if (const Expr* other = as_i32(if_false)) return convert(choose(condition, narrow, other), i64);
  }
  // A literal that a 16-bit float holds exactly takes that type, so that padding keeps the other bits.
  const auto narrows = [](const Expr* x, const Expr* other) {
    return x->kind == ExprKind::literal &&
           dsl::convert(Scalar::of_integer(x->number), x->dtype, other->dtype).integer() == x->number;
  };
  const DType type = if_true->dtype == if_false->dtype || narrows(if_false, if_true) ? if_true->dtype
                     : narrows(if_true, if_false)                                    ? if_false->dtype
                                                                                     : f32;
  return apply(Function::where, type, {condition, convert(if_true, type), convert(if_false, type)});
}

Dim ExprPool::symbol_for(const Expr* x, const Dim& extent) {
  return index_symbol(slot::first_dynamic + x->id, "found", extent);
}

const Expr* ExprPool::behind(const Atom& atom) const {
  return atom.kind == AtomKind::index && atom.slot >= slot::first_dynamic
             ? &exprs_[atom.slot - slot::first_dynamic]
             : nullptr;
}

Exprs ExprPool::behind(const std::vector<Dim>& dims) const {
  Exprs found;
  for (const Dim& dim : dims) {
    for_each_index(dim, [&](const Atom& atom) {
      if (const Expr* x = behind(atom)) found.push_back(x);
    });
  }
  return found;
}

unsigned ExprPool::loops_of(const Dim& x) const {
  unsigned loops = 0;
  for_each_index(x, [&](const Atom& atom) {
    if (const Expr* value = behind(atom)) {
      loops |= value->loops;
    } else if (is_loop_counter(atom)) {
      loops |= 1U << (atom.slot - slot::run);
    }
  });
  return loops;
}

Exprs post_order(const Exprs& roots) {
  std::unordered_set<const Expr*> seen;
  Exprs order;
  for (const Expr* root : roots) append_post_order(root, seen, order);
  return order;
}

const Expr* ExprRewriter::operator()(const Expr* x) {
  if (const auto found = done_.find(x); found != done_.end()) return found->second;
  Expr copy = *x;
  for (const Expr*& operand : copy.operands) operand = (*this)(operand);
  copy.dims = indices(x->dims);
  copy.guard = guard(x->guard);
  for (Source& source : copy.sources) {
    source.indices = indices(source.indices);
    source.chosen = (*this)(source.chosen);
  }
  return done_[x] = rule_(*x, std::move(copy));
}

Dim ExprRewriter::operator()(const Dim& x) {
  return substitute_indices(x, [&](const Atom& atom) {
    const Expr* value = pool_.behind(atom);
    return value ? ExprPool::symbol_for((*this)(value), atom.right) : replace_(atom);
  });
}

Indices ExprRewriter::indices(Indices all) {
  for (Dim& index : all) index = (*this)(index);
  return all;
}

Guard ExprRewriter::guard(const Guard& old) {
  Guard result;
  for (const Dim& condition : old) add_condition(result, (*this)(condition));
  return result;
}

}  // namespace kerf::codegen
