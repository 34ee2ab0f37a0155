// The operators that read an image at other places than its elements.
#include <cmath>

#include "importer/ops/arithmetic.hpp"
#include "importer/ops/interpolation.hpp"
#include "importer/ops/resize.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

// A grid's coordinates run from -1 to 1 along each axis: between the outer edges of its end elements, or with
// `align_corners` between their centres. The last axis of the image comes first.

Value to_elements(const Site& site, const Value& coordinate, const Dim& length) {
  if (site.flag("align_corners")) return (coordinate + 1) / 2 * as_value(length - 1);
  return ((coordinate + 1) * as_value(length) - 1) / 2;
}

Value to_grid(const Site& site, const Value& index, const Dim& length) {
  if (site.flag("align_corners")) return 2 * index / as_value(max(length - 1, 1)) - 1;
  return (2 * index + 1) / as_value(length) - 1;
}

/// The element that an index outside the axis stands for. Zero padding leaves it outside.
Value folded_in(const Site& site, const Value& index, const Dim& length) {
  const std::string_view padding = site.choice("padding_mode", {"zeros", "border", "reflection"});
  if (padding == "zeros") return index;
  if (padding == "border") return clamp(index, 0, as_value(length - 1));
  const bool repeats_ends = !site.flag("align_corners");
  const Value period = as_value(repeats_ends ? 2 * length : 2 * length - 2);
  return minimum(index % period, period - (repeats_ends ? 1 : 0) - index % period);
}

Taps grid_taps(const Site& site, const Value& coordinate, DType type) {
  const std::string_view mode = site.opset() < 20 ? site.choice("mode", {"bilinear", "nearest", "bicubic"})
                                                  : site.choice("mode", {"linear", "nearest", "cubic"});
  if (mode == "nearest") return {{cast(round(coordinate), i64), 1}};
  return taps_around(coordinate, {.is_cubic = mode.ends_with("cubic")}, type);
}

Value sampled(const Site& site) {
  const int rank = with_rank(site[0], 3, max_rank, "operand").rank();
  const Value x = convert(site[0], blending_type(site[0].dtype()));
  const Value grid =
      conform(conform(with_rank(widened(site[1]), rank, rank, "grid"), rank - 1, rank - 2), 0, x.size(0));
  // [batch, 1, points, coordinates], so that all channels share an index.
  const Value points = unsqueeze(merge_axes(grid, 1, rank - 1), 1);
  Taps taps{{0, 1}};
  for (int axis = 2; axis < rank; ++axis) {
    const Dim length = x.size(axis);
    const Taps along =
        grid_taps(site, to_elements(site, select(points, 3, rank - 1 - axis), length), x.dtype());
    if (std::ssize(taps) * std::ssize(along) > max_taps)
      fail("its filter passes the limit of {} elements", max_taps);
    for (const Tap& outer : std::exchange(taps, {})) {
      for (const auto& [index, weight] : along)
        taps.push_back(
            {extended_position(outer.index, folded_in(site, index, length), length), outer.weight * weight});
    }
  }
  Value sum = 0;
  for (const auto& [position, weight] : taps)
    sum += absorbing_product(gather(merge_axes(x, 2, rank), position, 2), weight);
  Shape shape = grid.shape();
  shape.pop_back();
  shape.insert(shape.begin() + 1, x.size(1));
  return blended_as(reshape(sum, checked(shape)), site[0].dtype());
}

Value affine_grid(const Site& site) {
  const Shape shape = checked(site.list("size", 1));
  const int axes = static_cast<int>(shape.size()) - 2;
  if (axes != 2 && axes != 3) fail("its size has {} entries, but needs 4 or 5", shape.size());
  const Value theta = widened(with_shape(site[0], {shape[0], axes, axes + 1}, "theta"));
  Shape column_shape(axes + 2, 1);
  column_shape.front() = shape[0];
  column_shape.back() = axes;
  const auto column = [&](int i) { return reshape(select(theta, 2, i), column_shape); };
  Value grid = column(axes);
  for (int i = 0; i < axes; ++i) {
    const Dim& length = shape[axes + 1 - i];
    grid +=
        column(i) * to_grid(site, cast(counting_along(length, axes - i, axes + 2), theta.dtype()), length);
  }
  return convert(grid, site[0].dtype());
}

}  // namespace

Operators resampling_operators() {
  using namespace slots;
  const Operator resize{"Resize",
                        11,
                        {any, maybe(real), maybe(known(real)), maybe(sizes)},
                        {"coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside",
                         "extrapolation_value", "mode", "nearest_mode"},
                        one<resized>};
  return {
      {"AffineGrid", 20, {real, sizes}, {"align_corners"}, one<affine_grid>},
      {"GridSample", 16, {any, real}, {"align_corners", "mode", "padding_mode"}, one<sampled>},
      {"Resize", 10, {any, known(real)}, {"mode"}, one<resized>},
      resize,
      resize.from(18, {"antialias", "axes", "keep_aspect_ratio_policy"}),
      {"Upsample", 7, {any}, {"mode", "scales"}, one<resized>},
      {"Upsample", 9, {any, known(real)}, {"mode"}, one<resized>},
  };
}

}  // namespace kerf::importer
