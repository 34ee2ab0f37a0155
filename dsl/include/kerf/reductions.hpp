// Totals along dense axes or within segments, and the normalisations built on them.
#pragma once
#include <initializer_list>

#include "kerf/scans.hpp"

namespace KERF_API kerf {

struct Reduce {
  /// Makes the result broadcast against the input: size 1 on a dense axis, the input's shape if ragged.
  bool keep = false;
};

// Each reduction has three forms: along one axis or segments, over several axes, and over all.

/// Sums and products of booleans and integers are i64.
Value sum(const Value&, const Axis&, Reduce = {}, Where = Where::here());
Value sum(const Value&, std::initializer_list<int> axes, Reduce = {}, Where = Where::here());
Value sum(const Operand&);

Value prod(const Value&, const Axis&, Reduce = {}, Where = Where::here());
Value prod(const Value&, std::initializer_list<int> axes, Reduce = {}, Where = Where::here());
Value prod(const Operand&);

/// NaN for an empty row or segment.
Value mean(const Value&, const Axis&, Reduce = {}, Where = Where::here());
Value mean(const Value&, std::initializer_list<int> axes, Reduce = {}, Where = Where::here());
Value mean(const Operand&);

Value amax(const Value&, const Axis&, Reduce = {}, Where = Where::here());
Value amax(const Value&, std::initializer_list<int> axes, Reduce = {}, Where = Where::here());
Value amax(const Operand&);

Value amin(const Value&, const Axis&, Reduce = {}, Where = Where::here());
Value amin(const Value&, std::initializer_list<int> axes, Reduce = {}, Where = Where::here());
Value amin(const Operand&);

/// The first NaN, else the first winner, as i32 from the start of its row or segment; -1 if that is empty.
Value argmax(const Value&, const Axis&, Reduce = {}, Where = Where::here());
Value argmax(const Value&, std::initializer_list<int> axes, Reduce = {}, Where = Where::here());
Value argmax(const Operand&);

Value argmin(const Value&, const Axis&, Reduce = {}, Where = Where::here());
Value argmin(const Value&, std::initializer_list<int> axes, Reduce = {}, Where = Where::here());
Value argmin(const Operand&);

Value logsumexp(const Value&, const Axis&, Reduce = {}, Where = Where::here());
Value logsumexp(const Value&, std::initializer_list<int> axes, Reduce = {}, Where = Where::here());
Value logsumexp(const Operand&);

Values reduce(const Values&, const Monoid&, const Axis&, Reduce = {}, Where = Where::here());

/// The largest element t of each row for which sum(weight where x >= t) >= target, or the row's least if
/// there is none. `target` broadcasts like a kept result. A weight of 1 gives top-k with a run-time k, and
/// probabilities give top-p. Integer weights are exact; float ones, which must not be negative, are summed to
/// within 1e-5 of the row's total. It has no gradient.
Value cutoff(const Value& x, const Value& weight, const Value& target, int axis, Reduce = {},
             Where = Where::here());

Value softmax(const Value&, const Axis&, Where = Where::here());
Value log_softmax(const Value&, const Axis&, Where = Where::here());
/// x / sqrt(mean(x * x) + epsilon). Multiply by a gain yourself: it joins the same kernel.
Value rms_norm(const Value&, const Axis&, double epsilon = 1e-6, Where = Where::here());
/// (x - mean(x)) / sqrt(variance(x) + epsilon), with the biased variance.
Value layer_norm(const Value&, const Axis&, double epsilon = 1e-5, Where = Where::here());

}  // namespace KERF_API kerf
