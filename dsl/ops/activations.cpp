// The activations that are compositions of pointwise ops.
#include "dsl/ops/build.hpp"
#include "kerf/pointwise.hpp"

namespace kerf {
using namespace dsl;

Value relu(const Operand& x) {
  const Call call("relu", x.where);
  return where(x <= false, false, x);
}

Value softplus(const Operand& x) {
  const Call call("softplus", x.where);
  return logaddexp(x, 0);
}

Value elu(const Operand& x, const Operand& alpha) {
  const Call call("elu", x.where);
  // The clamp keeps an overflow in the unused branch out of the gradient.
  return where(x > 0, x, alpha * expm1(minimum(x, 0)));
}

Value leaky_relu(const Operand& x, const Operand& slope) {
  const Call call("leaky_relu", x.where);
  return where(x > 0, x, absorbing_product(x.value, slope.value));
}

Value prelu(const Operand& x, const Operand& slope) {
  const Call call("prelu", x.where);
  if (slope.value.rank() != 1) return leaky_relu(x, slope);
  return with_an_axis(x.value,
                      [&](const Value& y) { return leaky_relu(y, pad_rank(slope.value, y.rank() - 1)); });
}

}  // namespace kerf
