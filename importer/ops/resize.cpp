#include "importer/ops/resize.hpp"

#include <algorithm>
#include <cmath>

#include "importer/ops/interpolation.hpp"
#include "importer/shapes.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

// The operands from opset 11 on. Before, the scales are operand 1 or an attribute.
constexpr std::size_t region_operand = 1;
constexpr std::size_t scales_operand = 2;
constexpr std::size_t sizes_operand = 3;

/// The new length over the old. As a fraction it keeps lengths exact and named, and coordinates exact at
/// ties.
struct Scale {
  Dim above;
  Dim below;

  double fixed() const {
    return static_cast<double>(fixed_size(above, "new length")) /
           static_cast<double>(fixed_size(below, "old length"));
  }
};

/// The simplest fraction that rounds to this float, such as 7 / 10 for 0.7f, by continued fractions.
Scale as_fraction(double scale) {
  const bool is_usable = scale >= 0x1p-20 && scale <= 0x1p20;
  if (!is_usable) fail("a scale is {}, but must be from 2^-20 to 2^20", scale);
  using Fraction = std::pair<std::int64_t, std::int64_t>;
  Fraction last{0, 1};
  Fraction best{1, 0};
  for (double rest = scale;; rest = 1 / (rest - std::floor(rest))) {
    const auto whole = static_cast<std::int64_t>(rest);
    last = std::exchange(best, {whole * best.first + last.first, whole * best.second + last.second});
    const double value = static_cast<double>(best.first) / static_cast<double>(best.second);
    if (static_cast<float>(value) == static_cast<float>(scale)) return {best.first, best.second};
  }
}

/// What becomes of one axis.
struct Stretch {
  int axis;
  Dim from;
  Dim to;
  Scale scale;
};

std::vector<double> scales_of(const Site& site) {
  if (const auto* listed = site.find<std::vector<float>>("scales")) return {listed->begin(), listed->end()};
  const std::size_t i = site.opset() < 11 ? 1 : scales_operand;
  return site.has(i) ? site.fold_reals(site[i], "scales") : std::vector<double>();
}

/// Gives all axes the least or the greatest of their scales.
void keep_aspect_ratio(std::vector<Stretch>& stretches, bool not_larger) {
  const auto [least, greatest] =
      std::ranges::minmax(stretches, {}, [](const Stretch& s) { return s.scale.fixed(); });
  const Scale scale = (not_larger ? least : greatest).scale;
  for (Stretch& stretch : stretches) {
    stretch.scale = scale;
    stretch.to = (2 * stretch.from * scale.above + scale.below) / (2 * scale.below);
  }
}

std::vector<Stretch> stretches_of(const Site& site) {
  const Value& x = site[0];
  const std::vector<int> axes =
      site.find<Sizes>("axes") ? to_axes(site.list("axes", 0), x.rank()) : all_axes(x.rank());
  const Shape sizes = site.find_list("sizes", sizes_operand).value_or(Shape());
  const std::vector<double> scales = scales_of(site);
  if (sizes.size() + scales.size() != axes.size() || (!sizes.empty() && !scales.empty()))
    fail("it has {} scales and {} sizes, but needs one or the other for each of {} axes", scales.size(),
         sizes.size(), axes.size());
  std::vector<Stretch> stretches;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim from = x.size(axes[i]);
    const Scale scale = sizes.empty() ? as_fraction(scales[i]) : Scale{plausible(sizes[i]), from};
    stretches.push_back({axes[i], from, sizes.empty() ? from * scale.above / scale.below : sizes[i], scale});
  }
  const std::string_view policy =
      site.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy != "stretch" && !sizes.empty()) keep_aspect_ratio(stretches, policy == "not_larger");
  return stretches;
}

Value as_real(const Dim& size) { return cast(as_value(size), f64); }

std::string_view mapping_of(const Site& site) {
  if (site.opset() < 11) return "asymmetric";
  return site.choice("coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

/// Where on the old axis each element of the new one lies.
Value coordinates(std::string_view mapping, const Stretch& stretch) {
  const auto& [axis, from, to, scale] = stretch;
  const Value index = cast(counting_along(to, 0, 1), f64);
  const auto unscaled = [scale = scale](const Value& x) {
    return x * as_real(scale.below) / as_real(scale.above);
  };
  if (mapping == "asymmetric") return unscaled(index);
  if (mapping == "align_corners") return index * as_real(from - 1) / as_real(max(to - 1, 1));
  if (mapping == "tf_half_pixel_for_nn") return unscaled(index + 0.5);
  const Value centred = unscaled(index + 0.5) - 0.5;
  if (mapping == "half_pixel_symmetric") return centred + (as_real(from) - unscaled(as_real(to))) / 2;
  return mapping == "pytorch_half_pixel" ? where(as_value(to) > 1, centred, 0) : centred;
}

/// The same for a region, whose ends are fractions of the old axis.
Value coordinates_in(const Value& start, const Value& end, const Stretch& stretch) {
  const Value index = cast(counting_along(stretch.to, 0, 1), f64);
  const Value share = where(as_value(stretch.to) > 1, index / as_real(stretch.to - 1), 0.5);
  return (start * (1 - share) + end * share) * as_real(stretch.from - 1);
}

Value read(const Value& x, const Stretch& stretch, const Value& index) {
  const Value source = require_nonnegative(x, stretch.from - min(stretch.to, 1), "an element to resize from");
  return checked_take(source, clamp(index, 0, as_value(stretch.from - 1)), stretch.axis);
}

Value nearest(const Site& site, const Value& x, const Stretch& stretch, const Value& coordinate) {
  const std::string_view rule =
      site.opset() < 11
          ? (stretch.scale.fixed() < 1 ? "ceil" : "floor")
          : site.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const Value index = rule == "floor"               ? floor(coordinate)
                      : rule == "ceil"              ? ceil(coordinate)
                      : rule == "round_prefer_ceil" ? floor(coordinate + 0.5)
                                                    : ceil(coordinate - 0.5);
  return read(x, stretch, cast(index, i64));
}

Value interpolated(const Site& site, const Value& x, const Stretch& stretch, const Value& coordinate,
                   bool is_cubic) {
  const Filter filter{is_cubic, site.real("cubic_coeff_a", -0.75F),
                      site.flag("antialias") ? std::max(1 / stretch.scale.fixed(), 1.0) : 1};
  const bool excludes_outside = site.flag("exclude_outside");
  const int trailing_rank = x.rank() - stretch.axis;
  Value sum = 0;
  Value weights = 0;
  for (auto [index, weight] : taps_around(coordinate, filter, x.dtype())) {
    if (excludes_outside) weight = where((index >= 0) & (index < as_value(stretch.from)), weight, 0);
    sum += absorbing_product(read(x, stretch, index), pad_rank(weight, trailing_rank));
    weights += weight;
  }
  return excludes_outside || filter.width > 1 ? sum / pad_rank(weights, trailing_rank) : sum;
}

}  // namespace

Value resized(const Site& site) {
  const std::string_view mode = site.choice("mode", {"nearest", "linear", "cubic"});
  const bool crops = mapping_of(site) == "tf_crop_and_resize";
  if (crops && !site.has(region_operand)) fail("tf_crop_and_resize needs the operand roi");
  const std::vector<Stretch> stretches = stretches_of(site);
  const std::int64_t count = std::ssize(stretches);
  Value x = mode == "nearest" ? site[0] : convert(site[0], blending_type(site[0].dtype()));
  Value is_outside = false;
  for (std::int64_t i = 0; i < count; ++i) {
    const Stretch& stretch = stretches[i];
    if (!crops && stretch.scale.above == stretch.scale.below) continue;
    const auto bound = [&](std::int64_t place) {
      return cast(select(with_shape(site[region_operand], {2 * count}, "roi"), 0, place), f64);
    };
    const Value coordinate =
        crops ? coordinates_in(bound(i), bound(count + i), stretch) : coordinates(mapping_of(site), stretch);
    if (crops)
      is_outside |=
          pad_rank((coordinate < 0) | (coordinate > as_real(stretch.from - 1)), x.rank() - stretch.axis);
    x = mode == "nearest" ? nearest(site, x, stretch, coordinate)
                          : interpolated(site, x, stretch, coordinate, mode == "cubic");
  }
  if (crops) x = where(is_outside, cast(site.real("extrapolation_value", 0), x.dtype()), x);
  return mode == "nearest" ? x : blended_as(x, site[0].dtype());
}

}  // namespace kerf::importer
