#include "oracle/lanes.hpp"

#include <algorithm>

namespace kerf::oracle {
namespace {

enum class Form : std::uint8_t { offsets, lengths, packed_info, counted_ids, ids, flags };

/// Segments within `n` elements, with the gaps and the empty segments that the form allows.
std::vector<Span> any_spans(Draft& d, Form form, std::int64_t n) {
  const bool covers_all = form >= Form::ids;
  Sizes cuts(d.between(1, 5));
  for (std::int64_t& cut : cuts) cut = d.between(0, n);
  if (covers_all || form == Form::lengths || d.one_in(2)) cuts.push_back(0);
  if (covers_all || d.one_in(2)) cuts.push_back(n);
  std::ranges::sort(cuts);
  std::vector<Span> spans;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    if (covers_all ? cuts[i - 1] < cuts[i] : form != Form::packed_info || !d.one_in(4))
      spans.push_back({cuts[i - 1], cuts[i]});
  }
  if (form == Form::packed_info && d.one_in(2)) std::ranges::reverse(spans);
  return spans;
}

Segments described(Draft& d, Form form, const std::vector<Span>& spans, const Size& n, const Size& count) {
  const auto type = d.one_of<DType>({i32, i64});
  std::vector<Real> offsets{spans.empty() ? 0.0L : spans[0].start};
  std::vector<Real> lengths;
  std::vector<Real> pairs;
  std::vector<Real> ids(n.n, -1);
  std::vector<Real> flags(n.n, 0);
  for (const auto [start, end] : spans) {
    // With no count, ids need only differ from their neighbours.
    std::fill(ids.begin() + start, ids.begin() + end,
              form == Form::ids ? lengths.size() % 2 : lengths.size());
    if (start < end) flags[start] = start > 0 || d.one_in(2) ? 1 : 0;
    offsets.push_back(end);
    lengths.push_back(end - start);
    pairs.insert(pairs.end(), {static_cast<Real>(start), lengths.back()});
  }
  switch (form) {
    case Form::offsets:
      return Segments::from_offsets(d.input(type, {{count.dim + 1, count.n + 1}}, offsets).value);
    case Form::lengths: return Segments::from_lengths(d.input(type, {count}, lengths).value);
    case Form::packed_info: return Segments::from_packed_info(d.input(type, {count, {2, 2}}, pairs).value);
    case Form::counted_ids: return Segments::from_indices(d.input(type, {n}, ids).value, count.dim);
    case Form::ids: return Segments::from_indices(d.input(type, {n}, ids).value);
    default: return Segments::from_flags(d.input(boolean, {n}, flags).value);
  }
}

}  // namespace

Lanes dense_lanes(Draft& d, const Array& x) {
  const int axis = d.any_axis(x);
  Extents totals = x.extents();
  totals.erase(totals.begin() + axis);
  return {axis, "axis " + std::to_string(axis), rows_along(x.sizes, axis), {}, totals};
}

Lanes ragged_lanes(Draft& d, const Array& x) {
  const auto form = static_cast<Form>(d.between(0, 5));
  const std::vector<Span> spans = any_spans(d, form, x.sizes[0]);
  const Size count = d.size_that_is(std::ssize(spans));
  Lanes lanes{described(d, form, spans, x.size(0), count), "segments", {}, {}, {}, spans};
  const std::vector<Sizes> channels = rows_along(x.sizes, 0);
  std::vector<bool> is_inside(x.sizes[0]);
  for (const auto [start, end] : spans) {
    lanes.text += " " + std::to_string(start) + ":" + std::to_string(end);
    std::fill(is_inside.begin() + start, is_inside.begin() + end, true);
    for (const Sizes& channel : channels)
      lanes.places.emplace_back(channel.begin() + start, channel.begin() + end);
  }
  for (std::size_t place = 0; place < x.cells.size(); ++place) {
    if (!is_inside[place / channels.size()]) lanes.gaps.push_back(static_cast<std::int64_t>(place));
  }
  if (form < Form::ids) {
    lanes.totals = x.extents();
    lanes.totals->front() = count;
  }
  return lanes;
}

}  // namespace kerf::oracle
