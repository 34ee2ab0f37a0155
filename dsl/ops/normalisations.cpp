// Softmax and the norms, as compositions of reductions.
//
// Gaps are zeroed on the way in as well as out, so that their garbage reaches no gradient.
#include "dsl/ops/membership.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"

namespace kerf {
using namespace dsl;
namespace {

constexpr Reduce keep{.keep = true};

/// `x` less its maximum, which keeps exp from overflowing and changes no result.
Value below_maximum(const Value& x, const Axis& along) {
  const Value real = zero_gaps(to_float(x), along);
  return real - amax(stop_gradient(real), along, keep);
}

}  // namespace

Value softmax(const Value& x, const Axis& along, Where where) {
  const Call call("softmax", where);
  const Value weights = exp(below_maximum(x, along));
  return zero_gaps(weights * (1 / sum(weights, along, keep)), along);
}

Value log_softmax(const Value& x, const Axis& along, Where where) {
  const Call call("log_softmax", where);
  const Value shifted = below_maximum(x, along);
  return zero_gaps(shifted - log(sum(exp(shifted), along, keep)), along);
}

Value rms_norm(const Value& x, const Axis& along, double epsilon, Where where) {
  const Call call("rms_norm", where);
  const Value real = zero_gaps(to_float(x), along);
  return zero_gaps(real * rsqrt(mean(real * real, along, keep) + epsilon), along);
}

Value layer_norm(const Value& x, const Axis& along, double epsilon, Where where) {
  const Call call("layer_norm", where);
  return rms_norm(x - mean(x, along, keep), along, epsilon);
}

}  // namespace kerf
