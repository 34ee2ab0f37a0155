// The operators that cut, join, pad and pick.
#include <algorithm>

#include "dsl/symbolic/bounds.hpp"
#include "importer/shapes.hpp"
#include "importer/site.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

Value concatenated(const Site& site) { return cat(site.all(), site.axis()); }

/// An amount that an axis of some tensor could have.
Dim plausible(const Dim& amount) {
  const std::int64_t constant = amount.constant().value_or(0);
  if (constant > max_elements || constant < -max_elements)
    fail("{} is past the limit of 2^40 elements", constant);
  return amount;
}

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
  Shape total{0};
  for (const Dim& size : sizes) total[0] = checked(total)[0] + plausible(size);
  return split_with_sizes(x, sizes, axis);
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

/// A negative amount crops, before anything is added.
Value pad_axis(const Value& x, int axis, const Dim& before, const Dim& after, std::string_view mode,
               const Value& fill) {
  Shape shape = x.shape();
  shape[axis] = shape[axis] + before + after;
  checked(shape);
  const Dim front = max(before, 0);
  const Dim back = max(after, 0);
  const Dim length = x.size(axis) - max(-before, 0) - max(-after, 0);
  const Value kept = narrow(require_nonnegative(x, length, "to crop no more than the axis holds"), axis,
                            max(-before, 0), length);
  if (mode == "constant") return conform(pad(kept, axis, front, back, fill), axis, shape[axis]);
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
    if (before != 0 || after != 0) x = pad_axis(x, axes[i], before, after, mode, fill);
  }
  return x;
}

/// Negative indices count from the end. Those that are known now are checked now.
Value wrapped_indices(const Site& site, int axis) {
  const Dim length = site[0].size(axis);
  const Value indices = cast(site[1], i64);
  const std::optional<Shape> known = site.try_fold(site[1]);
  for (const Dim& index : known.value_or(Shape())) {
    if (proves_at_most(length, plausible(index)) || proves_less(index, -length))
      fail("the index {} is outside axis {}, of size {}", to_string(index), axis, to_string(length));
  }
  if (known && std::ranges::all_of(*known, proves_nonnegative)) return site[1];
  return where(indices < 0, indices + as_value(length), indices);
}

Value gathered(const Site& site) {
  const int axis = site.axis(0);
  if (site[1].rank() == 0) {
    if (const auto index = site.try_fold(site[1])) return select(site[0], axis, plausible((*index)[0]));
  }
  Shape shape = site[0].shape();
  const Shape index_shape = site[1].shape();
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  checked(shape);
  return take(site[0], wrapped_indices(site, axis), axis);
}

/// Unlike in kerf's gather, an index of size 1 on another axis reads only the first element there.
Value gathered_elements(const Site& site) {
  Value x = site[0];
  const int axis = site.axis(0);
  const Value& indices = site[1];
  if (indices.rank() != x.rank())
    fail("the indices have the shape {}, but must have the rank of {}", to_string(indices.shape()),
         to_string(x.shape()));
  Shape shape = indices.shape();
  shape[axis] = x.size(axis);
  checked(shape);
  for (int other = 0; other < x.rank(); ++other) {
    const std::string condition = fmt::format("indices no larger than the data on axis {}", other);
    x = narrow(require_nonnegative(x, x.size(other) - shape[other], condition), other, 0, shape[other]);
  }
  return gather(x, wrapped_indices(site, axis), axis);
}

}  // namespace

Operators piece_operators() {
  using namespace slots;
  return {
      {"Concat", 4, {any, more}, {"axis"}, one<concatenated>},
      {"Gather", 1, {any, indices}, {"axis"}, one<gathered>},
      {"GatherElements", 11, {any, indices}, {"axis"}, one<gathered_elements>},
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
