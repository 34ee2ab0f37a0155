#include "harness/ragged.hpp"

#include <algorithm>
#include <random>

namespace kerf::test {
namespace {

/// Ascending ids, with -1 for the elements in no segment.
Integers ids_of(const Ragged& ragged) {
  Integers ids(ragged.size, -1);
  for (std::int64_t id = 0; const auto [start, length] : ragged.spans)
    std::fill_n(ids.begin() + start, length, id++);
  return ids;
}

Integers entries_of(const Ragged& ragged, Form form) {
  Integers entries;
  switch (form) {
    case Form::offsets:
      entries.push_back(ragged.spans.empty() ? 0 : ragged.spans[0].start);
      for (const auto [start, length] : ragged.spans) entries.push_back(start + length);
      break;
    case Form::lengths:
      for (const Span span : ragged.spans) entries.push_back(span.length);
      break;
    case Form::packed_info:
      for (const auto [start, length] : ragged.spans) entries.insert(entries.end(), {start, length});
      break;
    case Form::sorted_ids: return ids_of(ragged);
    case Form::indices:
      // Only neighbours have to differ.
      for (const std::int64_t id : ids_of(ragged)) entries.push_back(id % 3 - 1);
      break;
    case Form::flags:
      // Element 0 starts a segment without a flag.
      entries.resize(ragged.size);
      for (const Span span : ragged.spans) entries[span.start] = span.start > 0 ? 1 : 0;
      break;
  }
  return entries;
}

}  // namespace

std::string name_of(Form form) {
  constexpr std::array names{"offsets", "lengths", "packed_info", "sorted ids", "indices", "flags"};
  return names.at(static_cast<std::size_t>(form));
}

Ragged tight(Form form, const Integers& lengths) {
  Ragged ragged;
  for (const std::int64_t length : lengths) {
    if (length > 0 || has_count(form)) ragged.spans.push_back({ragged.size, length});
    ragged.size += length;
  }
  return ragged;
}

Ragged loose(Form form, const Integers& lengths) {
  Ragged ragged = tight(form, lengths);
  if (!has_count(form)) return ragged;
  std::mt19937_64 random(lengths.size());
  std::int64_t skipped = form == Form::lengths ? 0 : 3;
  for (Span& span : ragged.spans) {
    if (form == Form::packed_info && random() % 3 == 0) skipped += static_cast<std::int64_t>(random() % 5);
    // The start of an empty row means nothing.
    span.start = form == Form::packed_info && span.length == 0 ? 1 : span.start + skipped;
  }
  ragged.size += skipped + 2;
  if (form != Form::packed_info) return ragged;
  for (std::size_t i = 1; i < ragged.spans.size(); ++i)
    std::swap(ragged.spans[i], ragged.spans[random() % (i + 1)]);
  return ragged;
}

std::vector<Ragged> assorted_segments(Form form, std::int64_t longest) {
  const Integers brief = whole_numbers(i64, {300}, 1, 0, 6).integers();
  Integers mostly_empty(700);
  mostly_empty[2] = mostly_empty[650] = 5;
  return {tight(form, {}),
          loose(form, {}),
          tight(form, {0, 0, 0}),
          tight(form, {1}),
          loose(form, {0, 3, 0, 0, 1, 2, 0}),
          tight(form, brief),
          loose(form, brief),
          loose(form, mostly_empty),
          tight(form, {longest}),
          loose(form, {2, longest / 2 + 1, 0, 1, longest / 3, 31, 33})};
}

Segments segments_from(const Value& descriptor, Form form, const Dim& count) {
  switch (form) {
    case Form::offsets: return Segments::from_offsets(descriptor);
    case Form::lengths: return Segments::from_lengths(descriptor);
    case Form::packed_info: return Segments::from_packed_info(descriptor);
    case Form::sorted_ids: return Segments::from_indices(descriptor, count);
    case Form::indices: return Segments::from_indices(descriptor);
    default: return Segments::from_flags(descriptor);
  }
}

Segments declare_segments(Graph& graph, Form form, const Dim& size, DType dtype) {
  const Dim count = has_count(form) ? graph.dim("count") : 0;
  Shape shape{form == Form::offsets ? count + 1 : form < Form::sorted_ids ? count : size};
  if (form == Form::packed_info) shape.emplace_back(2);
  return segments_from(graph.input("segments", form == Form::flags ? boolean : dtype, shape), form, count);
}

HostTensor descriptor_of(const Ragged& ragged, Form form, DType dtype) {
  const Integers entries = entries_of(ragged, form);
  const Sizes shape = form == Form::packed_info ? Sizes{ragged.count(), 2} : Sizes{std::ssize(entries)};
  return {form == Form::flags ? boolean : dtype, shape, entries};
}

Inputs describe(const Ragged& ragged, Form form, DType dtype) {
  Inputs inputs{{"segments", descriptor_of(ragged, form, dtype)}};
  if (form == Form::sorted_ids) inputs.emplace_back("count", ragged.count());
  return inputs;
}

}  // namespace kerf::test
