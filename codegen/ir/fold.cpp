#include "codegen/ir/fold.hpp"

#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

const Expr* folded_comparison(ExprPool& pool, const Expr& x) {
  const std::optional<Dim> left = as_index(*x.operands[0]);
  const std::optional<Dim> right = as_index(*x.operands[1]);
  if (!left || !right) return nullptr;
  const Dim margin = *right - *left - (x.function == Function::less ? 1 : 0);
  if (proves_nonnegative(margin) || proves_less(margin, 0))
    return pool.literal(Scalar::of_integer(proves_nonnegative(margin) ? 1 : 0), boolean);
  // A test takes 32 bits where it can, and the compiler sees what the elements of a run have in common.
  return has_index(*left) && has_index(*right)
             ? pool.intern({.kind = ExprKind::test, .dtype = boolean, .dims = {margin}})
             : nullptr;
}

/// An index against one value for all slots. With the slot's own part alone on one side, that is a constant.
const Expr* folded_equality(ExprPool& pool, const Expr& x) {
  const std::optional<Dim> index = as_index(*x.operands[0]);
  const Dim steps = index ? unrolled_part(*index) : 0;
  if (!index || steps == 0 || steps == *index || x.operands[1]->loops != 0) return nullptr;
  const DType type = x.operands[0]->dtype;
  const Expr* rest = pool.convert(pool.index(*index - steps), type);
  return pool.apply(
      Function::equal, boolean,
      {pool.convert(pool.index(steps), type), pool.apply(Function::subtract, type, {x.operands[1], rest})});
}

}  // namespace

std::optional<Dim> as_index(const Expr& x) {
  constexpr std::int64_t largest_literal = INT32_MAX;
  if (x.dtype != i32 && x.dtype != i64) return std::nullopt;
  if (x.kind == ExprKind::index) return x.dims[0];
  if (x.kind == ExprKind::literal && x.number >= -largest_literal && x.number <= largest_literal)
    return x.number;
  if (x.kind != ExprKind::function || x.function != Function::convert) return std::nullopt;
  std::optional<Dim> inner = as_index(*x.operands[0]);
  const bool fits =
      inner && (x.dtype == i64 || (range_of(*inner).low >= INT32_MIN && range_of(*inner).high <= INT32_MAX));
  return fits ? inner : std::nullopt;
}

const Expr* folded(ExprPool& pool, Expr function) {
  const Exprs& operands = function.operands;
  const auto is_known = [&](std::size_t i) { return operands[i]->kind == ExprKind::literal; };
  const Expr* result = nullptr;
  if (function.function == Function::less || function.function == Function::less_equal) {
    result = folded_comparison(pool, function);
  } else if (function.function == Function::equal) {
    result = folded_equality(pool, function);
  } else if (function.function == Function::where && is_known(0)) {
    result = operands[operands[0]->number != 0 ? 1 : 2];
  } else if (function.function == Function::where && operands[1] == operands[2]) {
    result = operands[1];
  } else if ((function.function == Function::bit_and || function.function == Function::bit_or) &&
             function.dtype == boolean && (is_known(0) || is_known(1))) {
    const std::size_t known = is_known(0) ? 0 : 1;
    const bool decides = (operands[known]->number != 0) == (function.function == Function::bit_or);
    result = operands[decides ? known : 1 - known];
  }
  return result ? result : pool.intern(std::move(function));
}

}  // namespace kerf::codegen
