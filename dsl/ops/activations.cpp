// Activations, as compositions of pointwise ops.
#include <numbers>

#include "dsl/ops/build.hpp"
#include "kerf/pointwise.hpp"

namespace kerf {
using namespace dsl;

Value relu(const Operand& x) { return where(x <= false, false, x); }
Value silu(const Operand& x) { return x * sigmoid(x); }
Value softplus(const Operand& x) { return logaddexp(x, 0); }
Value gelu(const Operand& x) { return 0.5 * x * erfc(x * (-std::numbers::sqrt2 / 2)); }

Value elu(const Operand& x, const Operand& alpha) {
  const Call call("elu", x.where);
  // The clamp keeps an overflow in the unused branch out of the gradient.
  return where(x > 0, x, alpha * expm1(minimum(x, 0)));
}

Value leaky_relu(const Operand& x, const Operand& slope) {
  const Call call("leaky_relu", x.where);
  return where(x > 0, x, x * slope);
}

Value prelu(const Operand& x, const Operand& slope) {
  const Call call("prelu", x.where);
  return leaky_relu(x, slope.value.rank() == 1 ? pad_rank(slope.value, x.value.rank() - 1) : slope.value);
}

}  // namespace kerf
