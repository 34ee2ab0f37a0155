// Every scan and reduction, built in or the user's, is an identity and a traced combine over a tuple.
#pragma once
#include "dsl/ops/build.hpp"
#include "kerf/reductions.hpp"

namespace kerf::dsl {

struct TracedMonoid {
  MonoidKind kind;
  Values identity;
  /// In terms of `Op::parameter` nodes.
  Values combined;
};

/// Traces `combine` for tuples with the dtypes of `operands`.
TracedMonoid trace(const Monoid&, const Values& operands, MonoidKind = MonoidKind::custom);
/// The sum, product, maximum or minimum.
TracedMonoid builtin_monoid(MonoidKind, DType);
/// `x` in the dtype in which that monoid accumulates it.
Value accumulated(const Value& x, MonoidKind);
/// The values, with 8-bit floats as f32.
Values for_arithmetic(Values);
TracedMonoid monoid_of(const GraphRef&, const Node& collective);

/// Evaluates an expression of parameters on tensors.
Value instantiate(const Value& expression, const Values& earlier, const Values& later);

/// The operands have one shape.
Values scan_with(const Values&, const TracedMonoid&, const Axis&, const TupleScan&);
Values reduce_with(const Values&, const TracedMonoid&, const Axis&, bool keep);

/// The label of the first NaN, else of the first winner, where labels ascend. The highest of their type if
/// there is no element.
Value first_winner(const Value& x, const Value& labels, const Axis&, bool largest, bool keep);

/// The mean of floats whose sum cannot overflow.
Value plain_mean(const Value&, const Axis&, Reduce);

/// A sum of exponentials of `Function::excess`, which drops NaN. This puts it back, for the gradient's sake.
Value with_nan_of(const Value& total, const Value& top);

}  // namespace kerf::dsl
