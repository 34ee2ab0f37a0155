// Activations. Each gives its limit at infinity, where the formula in ONNX's standard may give NaN.
#include <cmath>
#include <numbers>

#include "importer/ops/arithmetic.hpp"
#include "importer/shapes.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using dsl::absorbing_product;
using dsl::convert;
namespace {

using Activation = Value (*)(const Site&, const Value& x);

template <Activation Apply>
Values activated(const Site& site) {
  return {convert(Apply(site, widened(site[0])), site[0].dtype())};
}

/// The activation of the first operand, times the second.
template <Activation Apply>
Values gating(const Site& site) {
  const Value linear = with_shape(site[1], site[0].shape(), "second operand");
  return {convert(Apply(site, widened(site[0])) * widened(linear), site[0].dtype())};
}

Value rectified(const Site& site) { return relu(site[0]); }
Value logistic(const Site& site) { return sigmoid(site[0]); }
Value soft_plus(const Site& site) { return softplus(site[0]); }

Value leaky(const Value& x, const Value& slope) { return where(x < 0, absorbing_product(x, slope), x); }
Value leaky_by_attribute(const Site& site, const Value& x) { return leaky(x, site.real("alpha", 0.01F)); }
/// Unlike kerf's prelu, it broadcasts the slope from the last axis.
Value leaky_by_operand(const Site& site, const Value& x) {
  return leaky(x, broadcast_to(widened(site[1]), x.shape()));
}

Value exponential(const Site& site, const Value& x) { return elu(x, site.real("alpha", 1)); }
Value scaled_exponential(const Site& site, const Value& x) {
  return site.real("gamma", 1.05070102F) * elu(x, site.real("alpha", 1.67326319F));
}
Value smooth_exponential(const Site& site, const Value& x) {
  const double alpha = site.real("alpha", 1);
  return where(x > 0, x, alpha * expm1(minimum(x, 0) / alpha));
}

Value gaussian(const Site& site, const Value& x) {
  if (site.choice("approximate", {"none", "tanh"}) == "none") return gelu(x);
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel below zero.
  return absorbing_product(x, sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

Value swish(const Site& site, const Value& x) {
  return absorbing_product(x, sigmoid(absorbing_product(x, site.real("alpha", 1))));
}
Value mish(const Site&, const Value& x) { return absorbing_product(x, tanh(softplus(x))); }
Value hard_swish(const Site&, const Value& x) { return absorbing_product(x, clamp(x / 6 + 0.5, 0, 1)); }
Value hard_sigmoid(const Site& site, const Value& x) {
  return clamp(absorbing_product(x, site.real("alpha", 0.2F)) + site.real("beta", 0.5F), 0, 1);
}
Value soft_sign(const Site&, const Value& x) { return where(isinf(x), sign(x), x / (1 + abs(x))); }

Value thresholded(const Site& site) { return where(site[0] > site.real("alpha", 1), site[0], 0); }

Value shrunk(const Site& site, const Value& operand) {
  const Value x = is_float(operand.dtype()) ? operand : convert(operand, f64);
  const double bias = site.real("bias", 0);
  const double limit = site.real("lambd", 0.5F);
  return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
}

Values dropped_out(const Site& site) {
  const bool trains = site.has(2) && site.single("training_mode", 2) != 0;
  if (trains && (!site.has(1) || site.fold_reals(as_scalar(site[1], "ratio"), "ratio")[0] != 0))
    dsl::fail("it drops elements at random; export the model for inference");
  return {site[0], site.graph().full(site.opset() < 10 ? site[0].dtype() : boolean, site[0].shape(), true)};
}

}  // namespace

Operators activation_operators() {
  using namespace slots;
  return {
      {"Celu", 12, {real}, {"alpha"}, activated<smooth_exponential>},
      {"Dropout", 7, {real}, {"ratio"}, dropped_out, 2},
      {"Dropout", 12, {real, maybe(known(real)), maybe(known(truth))}, {"seed"}, dropped_out, 2},
      {"Elu", 6, {real}, {"alpha"}, activated<exponential>},
      {"GeGLU", 29, {real, same}, {"approximate"}, gating<gaussian>},
      {"Gelu", 20, {real}, {"approximate"}, activated<gaussian>},
      {"HardSigmoid", 6, {real}, {"alpha", "beta"}, activated<hard_sigmoid>},
      {"HardSwish", 14, {real}, {}, activated<hard_swish>},
      {"LeakyRelu", 6, {real}, {"alpha"}, activated<leaky_by_attribute>},
      {"Mish", 18, {real}, {}, activated<mish>},
      {"PRelu", 7, {number, same}, {}, activated<leaky_by_operand>},
      {"Relu", 6, {number}, {}, one<rectified>},
      {"Selu", 6, {real}, {"alpha", "gamma"}, activated<scaled_exponential>},
      {"Shrink", 9, {number}, {"bias", "lambd"}, activated<shrunk>},
      {"Sigmoid", 6, {real}, {}, one<logistic>},
      {"Softplus", 1, {real}, {}, one<soft_plus>},
      {"Softsign", 1, {real}, {}, activated<soft_sign>},
      {"SwiGLU", 28, {real, same}, {"alpha"}, gating<swish>},
      {"Swish", 24, {real}, {"alpha"}, activated<swish>},
      {"ThresholdedRelu", 10, {real}, {"alpha"}, one<thresholded>},
  };
}

}  // namespace kerf::importer
