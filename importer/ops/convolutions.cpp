// Convolutions, each as a product of windows and weights, and a sum.
#include "importer/ops/arithmetic.hpp"
#include "importer/ops/quantisation.hpp"
#include "importer/ops/windows.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

Shape kernel_of(const Site& site, const Value& weights) {
  const int rank = with_rank(site[0], 3, max_rank, "operand").rank();
  Shape kernel = sizes_from(with_rank(weights, rank, rank, "weights"), 2);
  if (const auto* stated = site.find<Sizes>("kernel_shape")) {
    if (!std::ranges::equal(Shape(stated->begin(), stated->end()), kernel, may_equal))
      fail("its kernel_shape does not fit weights of the shape {}", to_string(weights.shape()));
  }
  return kernel;
}

/// The weights with their first axis split by group, and the kernel's axes merged.
Value by_group(const Site& site, const Value& weights) {
  return split_axis(merge_axes(weights, 2, weights.rank()), 0, site.amount("group", 1, 1));
}

/// `elements` is [batch, channels, K, ...], and `weights` is [groups, outputs of a group, channels of a
/// group, K].
Value weighted_sums(const Site& site, const Value& elements, const Value& weights) {
  const Value grouped =
      split_axis(conform(elements, 1, weights.size(0) * weights.size(2)), 1, weights.size(0));
  const Value sums = contract(site, unsqueeze(grouped, 2), pad_rank(weights, grouped.rank()), {3, 4});
  return merge_axes(without_axes(sums, {3, 4}), 1, 3);
}

Value convolve(const Site& site, const Value& x, const Value& weights) {
  const Windows windows = sliding_windows(site, x, kernel_of(site, weights));
  return weighted_sums(site, windows.read(x), by_group(site, weights));
}

Value with_bias(const Site& site, std::size_t i, const Value& y) {
  return site.has(i) ? y + along_axis(site[i], y, 1, "bias") : y;
}

Value convolved(const Site& site) {
  return convert(with_bias(site, 2, convolve(site, site[0], site[1])), site[0].dtype());
}

Value convolved_in_transpose(const Site& site) {
  const Windows windows = transposed_windows(site, site[0], kernel_of(site, site[1]));
  const Value sums = weighted_sums(site, windows.read(site[0]), transpose(by_group(site, site[1]), 1, 2));
  return convert(with_bias(site, 2, sums), site[0].dtype());
}

Value convolved_integers(const Site& site) {
  return convolve(site, less_zero_point(site, 0, 2, 1), less_zero_point(site, 1, 3, 0));
}

Value convolved_quantised(const Site& site) {
  const Value sums =
      with_bias(site, 8, convolve(site, less_zero_point(site, 0, 2, 1), less_zero_point(site, 3, 5, 0)));
  const Value scale =
      as_scalar(site[1], "x_scale") * spread_along(site[4], sums, 1) / as_scalar(site[6], "y_scale");
  return quantise(sums * scale, as_scalar(site[7], "y_zero_point"));
}

/// Each channel by itself, over the inputs that the state kept and the new ones. The second result is the
/// next state.
Values convolved_causally(const Site& site) {
  const Value x = with_rank(site[0], 3, 3, "input");
  const Dim kernel = with_rank(site[1], 3, 3, "weight").size(2);
  const std::int64_t dilation = site.amount("dilation", 1, 1);
  const Shape state = checked({x.size(0), x.size(1), (kernel - 1) * dilation});
  const Value past =
      site.has(3) ? with_shape(site[3], state, "past_state") : site.graph().full(x.dtype(), state, 0);
  const Value history = cat({past, x}, 2);
  const Value elements =
      checked_take(history, counting_along(kernel, 0, 2) * dilation + counting_along(x.size(2), 1, 2), 2);
  const Value weights = unsqueeze(with_shape(site[1], {x.size(1), 1, kernel}, "weight"), 1);
  const Value y = with_bias(site, 2, weighted_sums(site, elements, weights));
  const bool is_plain = site.choice("activation", {"none", "silu", "swish"}) == "none";
  return {convert(is_plain ? y : silu(y), x.dtype()), narrow(history, 2, x.size(2), state[2])};
}

/// Adds each element of each window into its place in an image.
Value image_of_windows(const Site& site) {
  const Value columns = widened(with_rank(site[0], 3, 3, "input"));
  const Shape sizes = site.list("image_shape", 1);
  const Shape kernel = checked(site.list("block_shape", 2));
  if (kernel.empty() || kernel.size() != sizes.size())
    fail("its image_shape and block_shape must have one length");
  const Shape shape = checked(joined_shapes({columns.size(0), columns.size(1) / product(kernel)}, sizes));
  const Value image = site.graph().full(columns.dtype(), shape, 0);
  const Value positions = sliding_windows(site, image, kernel).positions;
  const Dim count = product(positions.shape());
  const Value elements =
      reshape(conform(columns, 2, product(sizes_from(positions, 1))), {shape[0], shape[1], count});
  const Value sums =
      scatter_add(merge_axes(image, 2, image.rank()), reshape(positions, {1, 1, count}), elements, 2);
  return convert(reshape(sums, shape), site[0].dtype());
}

}  // namespace

Operators convolution_operators() {
  using namespace slots;
  const std::vector<std::string_view> layout{"auto_pad",     "dilations", "group",
                                             "kernel_shape", "pads",      "strides"};
  const Operator causal{"CausalConvWithState", 27, {real, same, maybe(same), maybe(same)}, {"activation"},
                        convolved_causally,    2};
  const Operator transposed{
      "ConvTranspose", 1, {real, same, maybe(same)}, layout, one<convolved_in_transpose>};
  return {
      causal,
      causal.from(29, {"dilation"}),
      {"Col2Im", 18, {number, sizes, sizes}, {"dilations", "pads", "strides"}, one<image_of_windows>},
      {"Conv", 1, {real, same, maybe(same)}, layout, one<convolved>},
      {"ConvInteger",
       10,
       {integer, integer, maybe(integer), maybe(integer)},
       layout,
       one<convolved_integers>},
      transposed.from(1, {"output_padding", "output_shape"}),
      {"QLinearConv",
       10,
       {integer, real, integer, integer, real, integer, real, integer, maybe(integer)},
       layout,
       one<convolved_quantised>},
  };
}

}  // namespace kerf::importer
