// Softmax and the norms, as compositions of reductions.
#include "dsl/ops/membership.hpp"
#include "dsl/ops/monoid.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf {
using namespace dsl;
namespace {

constexpr Reduce keep{.keep = true};

/// Applies `formula` to `x` as floats, and gives 0 in the gaps between segments.
Value normalise(const Value& x, const Axis& along, const std::function<Value(const Value&)>& formula) {
  if (along.segments) return zero_gaps(formula(to_float(x)), along);
  return with_an_axis(to_float(x), formula);
}

/// `x` less its maximum, which keeps exp from overflowing and changes no result.
Value below_maximum(const Value& x, const Axis& along) { return x - amax(stop_gradient(x), along, keep); }

/// Any one element of each row or segment. It broadcasts.
Value sample_of(const Value& x, const Axis& along) {
  if (along.segments) return amax(x, along, keep);
  // An index of -1 stands for the element that an empty row lacks.
  const Value first = broadcast_to(as_value(min(x.size(along.index), 1) - 1), Shape(x.rank(), 1));
  return gather(x, first, along.index);
}

}  // namespace

Value softmax(const Value& x, const Axis& along, Where where) {
  const Call call("softmax", where);
  return normalise(x, along, [&](const Value& real) {
    const Value weights = exp(below_maximum(real, along));
    return weights * (1 / sum(weights, along, keep));
  });
}

Value log_softmax(const Value& x, const Axis& along, Where where) {
  const Call call("log_softmax", where);
  return normalise(x, along, [&](const Value& real) {
    const Value shifted = below_maximum(real, along);
    return shifted - log(sum(exp(shifted), along, keep));
  });
}

Value rms_norm(const Value& x, const Axis& along, double epsilon, Where where) {
  const Call call("rms_norm", where);
  return normalise(x, along, [&](const Value& real) {
    return real * rsqrt(plain_mean(real * real, along, keep) + epsilon);
  });
}

Value layer_norm(const Value& x, const Axis& along, double epsilon, Where where) {
  const Call call("layer_norm", where);
  return normalise(x, along, [&](const Value& real) {
    // Differences from one of the elements are exact where those lie close together, however large they are.
    const Value shifted = real - sample_of(stop_gradient(real), along);
    const Value middle = plain_mean(shifted, along, keep);
    // This is the variance around any centre. With a fixed one, neither sum of the gradient waits for the
    // other.
    const Value centre = stop_gradient(middle);
    const Value offsets = shifted - centre;
    const Value variance = plain_mean(offsets * offsets, along, keep) - (middle - centre) * (middle - centre);
    return (shifted - middle) * rsqrt(variance + epsilon);
  });
}

}  // namespace kerf
