#include "importer/ops/windows.hpp"

#include "importer/shapes.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// How the windows lie along one axis.
struct Slide {
  Dim length;
  Dim kernel;
  std::int64_t stride;
  std::int64_t dilation;
  Dim before;
  Dim after;

  /// From a window's first element to its last.
  Dim extent() const { return (kernel - 1) * dilation + 1; }
  /// Shares out the padding, and puts an odd one at the end or the start.
  void pad_by(const Dim& amount, bool more_at_end) {
    before = more_at_end ? max(amount, 0) / 2 : ceil_div(max(amount, 0), 2);
    after = amount - before;
  }
};

std::string_view padding_rule(const Site& site) {
  return site.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

std::vector<Slide> slides_of(const Site& site, const Value& x, const Shape& kernel) {
  const std::size_t count = checked(kernel).size();
  const Sizes strides = site.amounts("strides", 1, count);
  const Sizes dilations = site.amounts("dilations", 1, count);
  const Sizes pads = padding_rule(site) == "NOTSET" ? site.amounts("pads", 0, 2 * count) : Sizes(2 * count);
  const Shape lengths = sizes_from(x, 2);
  std::vector<Slide> slides;
  slides.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    slides.push_back({lengths[i], kernel[i], strides[i], dilations[i], pads[i], pads[count + i]});
  return slides;
}

/// For each of the K elements of a window, its distance from the window's start along one of the axes.
Value offsets_along(const Shape& kernel, int axis, const Slide& slide) {
  const Value element = counting_along(product(kernel), 0, static_cast<int>(kernel.size()) + 1);
  return floor_div(element, as_value(product(std::span(kernel).subspan(axis + 1)))) % as_value(slide.kernel) *
         slide.dilation;
}

}  // namespace

Value Windows::read(const Value& x) const { return checked_take(merge_axes(x, 2, x.rank()), positions, 2); }

Windows sliding_windows(const Site& site, const Value& x, const Shape& kernel) {
  Windows windows{0, true};
  for (int axis = 0; Slide slide : slides_of(site, x, kernel)) {
    if (const std::string_view rule = padding_rule(site); rule.starts_with("SAME")) {
      const Dim covered = (ceil_div(slide.length, slide.stride) - 1) * slide.stride + slide.extent();
      slide.pad_by(covered - slide.length, rule == "SAME_UPPER");
    }
    const Dim room = slide.length + slide.before + slide.after - slide.extent();
    // A window that would start in the padding at the end is left out.
    const Dim count =
        site.flag("ceil_mode") && padding_rule(site) == "NOTSET"
            ? min(ceil_div(room, slide.stride) + 1, ceil_div(slide.length + slide.before, slide.stride))
            : room / slide.stride + 1;
    const Value coordinate = counting_along(count, axis + 1, x.rank() - 1) * slide.stride +
                             offsets_along(kernel, axis, slide) - as_value(slide.before);
    windows.positions = extended_position(windows.positions, coordinate, slide.length);
    windows.is_padded &= coordinate < as_value(slide.length + slide.after);
    checked(windows.positions.shape());
    ++axis;
  }
  return windows;
}

Windows transposed_windows(const Site& site, const Value& x, const Shape& kernel) {
  const Sizes extra = site.amounts("output_padding", 0, kernel.size());
  const bool has_shape = site.find<Sizes>("output_shape") != nullptr;
  const Sizes shape = site.amounts("output_shape", 0, kernel.size());
  Value positions = 0;
  for (int axis = 0; Slide slide : slides_of(site, x, kernel)) {
    const Dim unpadded = (slide.length - 1) * slide.stride + slide.extent() + extra[axis];
    if (const std::string_view rule = padding_rule(site); has_shape || rule.starts_with("SAME"))
      slide.pad_by(unpadded - (has_shape ? shape[axis] : slide.length * slide.stride), rule == "SAME_UPPER");
    const Value start = counting_along(unpadded - slide.before - slide.after, axis + 1, x.rank() - 1) +
                        as_value(slide.before) - offsets_along(kernel, axis, slide);
    positions = extended_position(
        positions, where(start % slide.stride == 0, floor_div(start, slide.stride), -1), slide.length);
    checked(positions.shape());
    ++axis;
  }
  return {positions, true};
}

}  // namespace kerf::importer
