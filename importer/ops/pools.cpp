// Reductions over windows, or over all, of the axes of [batch, channels, ...] from 2 on.
#include <ranges>

#include "importer/ops/arithmetic.hpp"
#include "importer/ops/windows.hpp"
#include "importer/shapes.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

std::vector<int> spatial_axes(const Value& x) {
  const std::vector<int> axes = all_axes(with_rank(x, 2, max_rank, "operand").rank());
  return {axes.begin() + 2, axes.end()};
}

template <Along Reduce>
Values pooled_globally(const Site& site) {
  return {convert(over_axes(Reduce, widened(site[0]), spatial_axes(site[0])), site[0].dtype())};
}

Value global_norm(const Site& site) {
  return convert(norm(site[0], spatial_axes(site[0]), site.amount("p", 1, 2)), site[0].dtype());
}

Windows windows_of(const Site& site) {
  const Value x = with_rank(site[0], 3, max_rank, "operand");
  if (!site.find<Sizes>("kernel_shape")) fail("the attribute \"kernel_shape\" is missing");
  const Sizes kernel = site.amounts("kernel_shape", 1, x.rank() - 2);
  return sliding_windows(site, x, {kernel.begin(), kernel.end()});
}

Value window_means(const Site& site) {
  const Windows windows = windows_of(site);
  const Value counts = sum(site.flag("count_include_pad") ? windows.is_padded : windows.positions >= 0, 0);
  return convert(sum(windows.read(widened(site[0])), 2) / counts, site[0].dtype());
}

Value window_norms(const Site& site) {
  return convert(squeeze(norm(windows_of(site).read(site[0]), {2}, site.amount("p", 1, 2)), 2),
                 site[0].dtype());
}

Value in_column_major_order(Value position, const Shape& lengths) {
  Value reordered = 0;
  for (const Dim& length : std::views::reverse(lengths)) {
    reordered = reordered * as_value(length) + position % as_value(length);
    position = floor_div(position, as_value(length));
  }
  return reordered;
}

/// The second result is the place of each first winner in the whole operand.
Values window_maxima(const Site& site) {
  const Value& x = site[0];
  const Windows windows = windows_of(site);
  const Value is_real = windows.positions >= 0;
  const Value elements = where(is_real, windows.read(x), literal(lowest(x.dtype()), x.dtype()));
  const Value maxima = amax(elements, 2);

  const Value wins = is_real & ((elements == unsqueeze(maxima, 2)) | isnan(elements));
  Value place = amin(where(wins, windows.positions, INT64_MAX), 2);
  if (site.flag("storage_order")) place = in_column_major_order(place, sizes_from(x, 2));
  const Value plane =
      counting_along(x.size(0), 0, x.rank()) * as_value(x.size(1)) + counting_along(x.size(1), 1, x.rank());
  return {maxima, plane * as_value(product(sizes_from(x, 2))) + place};
}

}  // namespace

Operators pool_operators() {
  using namespace slots;
  const Operator means{"AveragePool",
                       7,
                       {real},
                       {"auto_pad", "count_include_pad", "kernel_shape", "pads", "strides"},
                       one<window_means>};
  const Operator norms{
      "LpPool", 2, {real}, {"auto_pad", "kernel_shape", "p", "pads", "strides"}, one<window_norms>};
  const Operator maxima{"MaxPool",     1, {number}, {"auto_pad", "kernel_shape", "pads", "strides"},
                        window_maxima, 2};
  return {
      means,
      means.from(10, {"ceil_mode"}),
      means.from(19, {"ceil_mode", "dilations"}),
      norms,
      norms.from(18, {"ceil_mode", "dilations"}),
      maxima,
      maxima.from(8, {"storage_order"}),
      maxima.from(10, {"storage_order", "ceil_mode", "dilations"}),
      {"GlobalAveragePool", 1, {real}, {}, pooled_globally<average>},
      {"GlobalLpPool", 2, {real}, {"p"}, one<global_norm>},
      {"GlobalMaxPool", 1, {real}, {}, pooled_globally<greatest>},
  };
}

}  // namespace kerf::importer
