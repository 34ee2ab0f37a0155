// The operators that cut, join and pad.
#include <algorithm>

#include "importer/shapes.hpp"
#include "importer/site.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

Value concatenated(const Site& site) { return cat(site.all(), site.axis()); }

Values split_up(const Site& site) {
  const Value& x = site[0];
  const int axis = site.axis(0);
  const auto count = static_cast<std::int64_t>(site.result_count());
  const Dim length = x.size(axis);
  Shape sizes = site.find_list("split", 1).value_or(Shape());
  if (const auto* parts = site.find<std::int64_t>("num_outputs")) {
    if (!sizes.empty()) fail("it has both sizes and num_outputs");
    if (*parts != count) fail("num_outputs is {}, but it has {} results", *parts, count);
    sizes.assign(count, ceil_div(length, count));
    sizes.back() = length - (count - 1) * sizes[0];
  }
  if (sizes.empty()) sizes.assign(count, length / count);
  if (std::ssize(sizes) != count) fail("it has {} sizes for {} results", sizes.size(), count);
  return checked_split(x, sizes, axis);
}

/// Exporters write an open end as any very large number.
Dim open_if_far(const Dim& bound) {
  const std::int64_t constant = bound.constant().value_or(0);
  return constant > max_elements ? to_end : constant < -max_elements ? -to_end : bound;
}

/// The same place on the flipped axis.
Dim mirrored(const Dim& bound) { return open_if_far(-1 - open_if_far(bound)); }

Value slice_axis(const Value& x, int axis, const Dim& start, const Dim& end, const Dim& step) {
  const std::int64_t stride = std::clamp(step.constant().value_or(0), -max_elements, max_elements);
  if (stride == 0) fail("a step is {}, but must be a constant other than 0", to_string(step));
  if (stride > 0) return slice(x, axis, open_if_far(start), open_if_far(end), stride);
  // Unlike in NumPy, a start before the axis means its first element.
  const Dim first = open_if_far(start) == to_end ? 0 : min(mirrored(start), max(x.size(axis) - 1, 0));
  return slice(flip(x, axis), axis, first, mirrored(end), -stride);
}

Value sliced(const Site& site) {
  Value x = site[0];
  const Shape starts = site.list("starts", 1);
  const Shape ends = site.list("ends", 2);
  const std::vector<int> leading = all_axes(std::min<std::int64_t>(std::ssize(starts), max_rank + 1));
  const std::vector<int> axes =
      to_axes(site.find_list("axes", 3).value_or(Shape(leading.begin(), leading.end())), x.rank());
  const Shape steps = site.find_list("steps", 4).value_or(Shape(axes.size(), 1));
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size())
    fail("it has {} starts, {} ends, {} axes and {} steps", starts.size(), ends.size(), axes.size(),
         steps.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    x = slice_axis(x, axes[i], starts[i], ends[i], steps[i]);
    checked(x.shape());
  }
  return x;
}

/// What lies at the `count` positions from `first` on, outside the axis, in a mode that copies elements.
Value border(const Value& x, int axis, const Dim& first, const Dim& count, std::string_view mode) {
  const Dim length = x.size(axis);
  const Value source = require_nonnegative(x, length - min(count, 1), "an element to pad with");
  const Value position = index_along({count}, 0) + as_value(first);
  if (mode == "edge") return take(source, clamp(position, 0, as_value(length - 1)), axis);
  if (mode == "wrap") return take(source, position % as_value(length), axis);
  const Value period = as_value(2 * length - 2);
  return take(source, minimum(position % period, period - position % period), axis);
}

/// A negative amount crops. It may crop past the axis, into what the other end adds.
Value pad_with_fill(const Value& x, int axis, const Dim& before, const Dim& after, const Value& fill) {
  Shape shape = x.shape();
  shape[axis] = x.size(axis) + max(before, 0) + max(after, 0);
  checked(shape);
  const Dim length = x.size(axis) + before + after;
  const Value source = require_nonnegative(x, length, "to crop no more than the axis holds");
  return narrow(pad(source, axis, max(before, 0), max(after, 0), fill), axis, max(-before, 0), length);
}

/// A negative amount crops, before anything is copied.
Value pad_with_copies(const Value& x, int axis, const Dim& before, const Dim& after, std::string_view mode) {
  Shape shape = x.shape();
  shape[axis] = shape[axis] + before + after;
  checked(shape);
  const Dim front = max(before, 0);
  const Dim back = max(after, 0);
  const Dim length = x.size(axis) - max(-before, 0) - max(-after, 0);
  const Value kept = narrow(require_nonnegative(x, length, "to crop no more than the axis holds"), axis,
                            max(-before, 0), length);
  Values parts{kept};
  if (front != 0) parts.insert(parts.begin(), border(kept, axis, -front, front, mode));
  if (back != 0) parts.push_back(border(kept, axis, length, back, mode));
  return conform(cat(parts, axis), axis, shape[axis]);
}

Value padded(const Site& site) {
  Value x = site[0];
  std::vector<std::string_view> modes{"constant", "reflect", "edge"};
  if (site.opset() >= 19) modes.emplace_back("wrap");
  const std::string_view mode = site.choice("mode", modes);
  const Value fill =
      site.has(2) && mode == "constant" ? as_scalar(site[2], "constant_value") : Value(site.real("value", 0));
  const Shape pads = site.list("pads", 1);
  const std::vector<int> axes = site.has(3) ? to_axes(site.list("axes", 3), x.rank()) : all_axes(x.rank());
  if (pads.size() != 2 * axes.size()) fail("it has {} pads for {} axes", pads.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim before = plausible(pads[i]);
    const Dim after = plausible(pads[i + axes.size()]);
    if (before == 0 && after == 0) continue;
    x = mode == "constant" ? pad_with_fill(x, axes[i], before, after, fill)
                           : pad_with_copies(x, axes[i], before, after, mode);
    checked(x.shape());
  }
  return x;
}

Value centred(const Site& site) {
  Value x = site[0];
  const std::vector<int> axes =
      site.find<Sizes>("axes") ? to_axes(site.list("axes", 0), x.rank()) : all_axes(x.rank());
  const Shape sizes = checked(site.list("shape", 1));
  if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim growth = sizes[i] - x.size(axes[i]);
    const Dim before = max(growth, 0) / 2 - max(-growth, 0) / 2;
    x = pad_with_fill(x, axes[i], before, growth - before, false);
  }
  return x;
}

}  // namespace

Operators piece_operators() {
  using namespace slots;
  return {
      {"CenterCropPad", 18, {any, sizes}, {"axes"}, one<centred>},
      {"Concat", 4, {any, more}, {"axis"}, one<concatenated>},
      {"Pad", 2, {any}, {"mode", "pads", "value"}, one<padded>},
      {"Pad", 11, {any, sizes, maybe(same)}, {"mode"}, one<padded>},
      {"Pad", 18, {any, sizes, maybe(same), maybe(sizes)}, {"mode"}, one<padded>},
      {"Slice", 1, {any}, {"starts", "ends", "axes"}, one<sliced>},
      {"Slice", 10, {any, sizes, sizes, maybe(sizes), maybe(sizes)}, {}, one<sliced>},
      {"Split", 2, {any}, {"axis", "split"}, split_up, max_entries},
      {"Split", 13, {any, maybe(sizes)}, {"axis"}, split_up, max_entries},
      {"Split", 18, {any, maybe(sizes)}, {"axis", "num_outputs"}, split_up, max_entries},
  };
}

}  // namespace kerf::importer
