// Normalisations.
#include <algorithm>

#include "importer/ops/arithmetic.hpp"
#include "importer/shapes.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// Over some axes, which stay with size 1. They are taken relative to the largest element, so that a large
/// mean neither overflows nor swamps the variance.
struct Moments {
  Moments(const Value& x, const std::vector<int>& axes)
      : Moments(x, axes, stop_gradient(over_axes(greatest, x, axes))) {}

  Value mean;
  Value deviation;
  Value variance;

 private:
  Moments(const Value& x, const std::vector<int>& axes, const Value& pivot)
      : mean(pivot + over_axes(average, x - pivot, axes)),
        deviation(x - pivot - over_axes(average, x - pivot, axes)),
        variance(over_axes(average, deviation * deviation, axes)) {}
};

double epsilon_of(const Site& site) { return site.real("epsilon", 1e-5F); }

DType stash_type(const Site& site) {
  const DType type = site.dtype("stash_type", f32);
  if (!is_float(type)) fail("its stash_type is {}, but must be a float", to_string(type));
  return type;
}

/// The first operand in the dtype to compute in. The stash type may widen it, but f64 keeps its digits.
Value stashed(const Site& site) { return stash_type(site) == f64 ? convert(site[0], f64) : widened(site[0]); }

/// The axis from which on a layer or RMS norm covers all axes.
int first_normalised_axis(const Site& site) { return to_boundary(site.integer("axis", -1), site[0].rank()); }

Value scaled(const Value& normalised, const Site& site) {
  const Shape shape = site[0].shape();
  return convert(reshape(normalised, shape), site[1].dtype()) * broadcast_to(site[1], shape);
}

Values layer_normalised(const Site& site) {
  const int axis = first_normalised_axis(site);
  const Value rows = merge_axes(stashed(site), axis, site[0].rank());
  Value y = scaled(layer_norm(rows, axis, epsilon_of(site)), site);
  if (site.has(2)) y += broadcast_to(site[2], y.shape());
  Shape per_row = y.shape();
  std::fill(per_row.begin() + axis, per_row.end(), 1);
  const Moments moments(rows, {axis});
  const auto statistic = [&](const Value& x) { return convert(reshape(x, per_row), stash_type(site)); };
  return {y, statistic(moments.mean), statistic(rsqrt(moments.variance + epsilon_of(site)))};
}

Value rms_normalised(const Site& site) {
  const int axis = first_normalised_axis(site);
  return scaled(rms_norm(merge_axes(stashed(site), axis, site[0].rank()), axis, epsilon_of(site)), site);
}

/// Operands 1 and 2 are a scale and a bias for each index of axis 1 of `x`. The result is like operand 0.
Value scaled_by_channel(const Site& site, const Value& x) {
  const Value y = x * along_axis(site[1], x, 1, "scale") + along_axis(site[2], x, 1, "bias");
  return convert(reshape(y, site[0].shape()), site[0].dtype());
}

Value instance_normalised(const Site& site) {
  const Value x = widened(with_rank(site[0], 2, max_rank, "operand"));
  return scaled_by_channel(site, layer_norm(merge_axes(x, 2, x.rank()), 2, epsilon_of(site)));
}

Value group_normalised(const Site& site) {
  const Value x = with_rank(stashed(site), 2, max_rank, "operand");
  const Value groups = merge_axes(split_axis(x, 1, site.amount("num_groups", 1)), 2, x.rank() + 1);
  const Value y = layer_norm(groups, 2, epsilon_of(site));
  // Before opset 21 the scale and bias are those of a group.
  return scaled_by_channel(site, site.opset() < 21 ? y : reshape(y, x.shape()));
}

Values batch_normalised(const Site& site) {
  Value x = widened(with_rank(site[0], 1, max_rank, "operand"));
  // A list is one channel, and with spatial = 0 each element of a sample is one.
  if (x.rank() == 1 || !site.flag("spatial", true)) x = merge_axes(x, 1, x.rank());
  const auto per_channel = [&](std::size_t i, std::string_view role) {
    return along_axis(convert(merge_axes(site[i], 0, site[i].rank()), x.dtype()), x, 1, role);
  };
  const auto normalised = [&](const Value& deviation, const Value& variance) {
    const Value y =
        deviation * (per_channel(1, "scale") * rsqrt(variance + epsilon_of(site))) + per_channel(2, "bias");
    return convert(reshape(y, site[0].shape()), site[0].dtype());
  };
  if (!site.flag("training_mode"))
    return {normalised(x - per_channel(3, "mean"), per_channel(4, "variance")), site[3], site[4]};

  std::vector<int> axes = all_axes(x.rank());
  std::erase(axes, 1);
  const Moments batch(x, axes);
  const double momentum = site.real("momentum", 0.9F);
  const auto running = [&](const Value& old, const Value& seen) {
    return convert(old * momentum + without_axes(seen, axes) * (1 - momentum), old.dtype());
  };
  return {normalised(batch.deviation, batch.variance), running(site[3], batch.mean),
          running(site[4], batch.variance)};
}

Value standardised(const Site& site) {
  const int rank = site[0].rank();
  const std::vector<int> axes = to_axes(site.find_list("axes", 1).value_or(Shape{0, 2, 3}), rank);
  const Moments moments(widened(site[0]), axes.empty() ? all_axes(rank) : axes);
  return convert(moments.deviation / (sqrt(moments.variance) + site.real("epsilon", 1e-9F)), site[0].dtype());
}

/// A row of zeros stays so.
Value unit_length(const Site& site) {
  const Value length = norm(site[0], {site.axis(-1)}, site.amount("p", 1, 2));
  return convert(where(length == 0, 0, widened(site[0]) / length), site[0].dtype());
}

Value response_normalised(const Site& site) {
  const Value x = widened(with_rank(site[0], 2, max_rank, "operand"));
  const std::int64_t size = site.amount("size", 1);
  const Value channel = counting_along(size, 0, 2) + counting_along(x.size(1), 1, 2) - (size - 1) / 2;
  const Value near = checked_take(x, where((channel >= 0) & (channel < as_value(x.size(1))), channel, -1), 1);
  const Value energy = site.real("bias", 1) + site.real("alpha", 1e-4F) * mean(near * near, 1);
  return convert(x / pow(energy, site.real("beta", 0.75F)), site[0].dtype());
}

}  // namespace

Operators norm_operators() {
  using namespace slots;
  const std::vector<Slot> affine{real, same, same};
  const std::vector<Slot> batch{real, real, real, real, real};
  return {
      {"BatchNormalization", 7, batch, {"epsilon", "momentum", "spatial"}, batch_normalised},
      {"BatchNormalization", 9, batch, {"epsilon", "momentum"}, batch_normalised},
      {"BatchNormalization", 14, batch, {"epsilon", "momentum", "training_mode"}, batch_normalised, 3},
      {"GroupNormalization", 18, affine, {"epsilon", "num_groups"}, one<group_normalised>},
      {"GroupNormalization", 21, affine, {"epsilon", "num_groups", "stash_type"}, one<group_normalised>},
      {"InstanceNormalization", 6, affine, {"epsilon"}, one<instance_normalised>},
      {"LayerNormalization",
       17,
       {real, same, maybe(same)},
       {"axis", "epsilon", "stash_type"},
       layer_normalised,
       3},
      {"LpNormalization", 1, {real}, {"axis", "p"}, one<unit_length>},
      {"LRN", 1, {real}, {"alpha", "beta", "bias", "size"}, one<response_normalised>},
      {"MeanVarianceNormalization", 9, {real}, {"axes"}, one<standardised>},
      {"MeanVarianceNormalization", 29, {real}, {"axes", "epsilon"}, one<standardised>},
      {"RMSNormalization", 23, {real, real}, {"axis", "epsilon", "stash_type"}, one<rms_normalised>},
  };
}

}  // namespace kerf::importer
