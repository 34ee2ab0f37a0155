// Scans and reductions, dense and ragged.
#include "workload.hpp"

namespace kerf::bench {
namespace {

constexpr std::int64_t large = 1 << 26;
constexpr double f32_sums = 1e-5;

enum class Lengths : std::uint8_t { uniform, brief, skewed };

/// Offsets that cover n elements, from fixed formulas: all 8192, 0 to 64, or a power law from 16 to 2^20.
Sizes offsets_for(Lengths kind, std::int64_t n) {
  Sizes offsets{0};
  for (std::int64_t i = 0; offsets.back() < n; ++i) {
    const std::int64_t mixed = (i * 2654435761 >> 7) & 0xffff;
    const std::int64_t length = kind == Lengths::uniform ? 8192
                                : kind == Lengths::brief ? mixed % 65
                                                         : (1 << 20) / (mixed + 1);
    offsets.push_back(std::min(offsets.back() + length, n));
  }
  return offsets;
}

/// The named number of elements, which is about `usual`.
Dim elements(Workload& w, std::int64_t usual) { return w.named("n", w.scaled(usual) + w.variation.extra); }

Segments by_packed_info(Workload& w, Lengths kind, const Dim& n) {
  const Sizes offsets = offsets_for(kind, w.sizes_of({n})[0]);
  Sizes rows;
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i)
    rows.insert(rows.end(), {offsets[i], offsets[i + 1] - offsets[i]});
  return Segments::from_packed_info(
      w.given("packed_info", {w.named("count", std::ssize(offsets) - 1), 2}, rows));
}

Segments by_offsets(Workload& w, Lengths kind, const Dim& n) {
  if (w.variation.packed_info) return by_packed_info(w, kind, n);
  const auto offsets = std::bind_front(offsets_for, kind, w.sizes_of({n})[0]);
  return w.segments("offsets", w.named("count", std::ssize(offsets()) - 1), offsets);
}

Segments by_indices(Workload& w, const Dim& n) {
  return Segments::from_indices(w.computed("ids", i64, {n}, [](const Value& index) { return index >> 13; }));
}

Scan direction(const Workload& w, bool exclusive = false) { return {exclusive, w.variation.reverse}; }

void dense_cumsum(Workload& w, const Shape& shape, int axis) {
  w.graph.output("out", cumsum(w.uniform("x", w.real(), shape, 0, 1), axis, direction(w)));
  w.tolerance = f32_sums;
}

void segmented_sum(Workload& w, std::optional<Lengths> kind) {
  const Dim n = elements(w, large);
  w.graph.output("out", cumsum(w.uniform("x", w.real(), {n}, 0, 1),
                               kind ? by_offsets(w, *kind, n) : by_indices(w, n), direction(w)));
  w.tolerance = f32_sums;
}

/// The inclusive sum, its total, and the total's gradient.
void scan_step(Workload& w, bool indices) {
  const Dim n = elements(w, large);
  const Value x = w.uniform("x", w.real(), {n}, 0, 1);
  const Value y =
      cumsum(x, indices ? by_indices(w, n) : by_packed_info(w, Lengths::uniform, n), direction(w));
  w.graph.output_list("out", {y, sum(y), grad(sum(y), x)});
  w.tolerance = f32_sums;
}

void prod_grad(Workload& w) {
  const Dim n = elements(w, large);
  const Value x = w.uniform("x", w.real(), {n}, 0.5, 1.5);
  const Value y = cumprod(x, by_offsets(w, Lengths::brief, n), direction(w, true));
  w.graph.output_list("out", {y, vjp({y}, {w.uniform("upstream", w.real(), {n}, 0, 1)}, {x})[0]});
  w.tolerance = f32_sums;
}

/// Volume rendering: the colour, opacity and depth of each ray.
/// The buffers have room for `spare` times the samples that are in use.
void render(Workload& w, std::int64_t spare) {
  const Dim used = elements(w, 1 << 24);
  const Segments rays = by_offsets(w, Lengths::brief, used);
  const Dim n = used * spare;
  const double share = 1.0 / static_cast<double>(spare);
  const Value starts = w.uniform("starts", w.real(), {n}, 0, 0.01, share);
  const Value ends = w.uniform("ends", w.real(), {n}, 0.01, 0.02, share);
  const Value tau = w.uniform("sigma", w.real(), {n}, 0, 10, share) * (ends - starts);
  const Value weight = exp(-cumsum(tau, rays, direction(w, true))) * (1 - exp(-tau));
  w.graph.output_list("out",
                      {sum(unsqueeze(weight, 1) * w.uniform("rgb", w.real(), {n, 3}, 0, 1, share), rays),
                       sum(weight, rays), sum(weight * (starts + ends) / 2, rays)});
  w.mostly_reads = true;
  w.tolerance = f32_sums;
}

/// The sum of each segment's table rows.
void jagged_pool(Workload& w) {
  const Dim n = elements(w, 1 << 21);
  const Segments bags = by_offsets(w, Lengths::brief, n);
  const std::int64_t rows = w.scaled(1 << 22);
  const Value table = w.centred("table", w.real(f16), {rows, 128}, 0.5);
  const Value items = w.uniform("items", i64, {n}, 0, static_cast<double>(rows - 1));
  w.graph.output("out", sum(take(table, items, 0), bags));
  w.mostly_reads = true;
  w.tolerance = 0x1p-10;  // one step of f16
}

void softmax_rows(Workload& w) {
  w.graph.output("out", softmax(w.centred("x", w.real(), {w.rows(8192), w.length(8192)}), 1));
  w.tolerance = f32_sums;
}

void recurrence(Workload& w) {
  const Shape shape{w.rows(8192), w.length(4096)};
  w.graph.output("out", linear_scan(w.uniform("a", w.real(), shape, 0, 1), w.centred("b", w.real(), shape), 1,
                                    direction(w)));
  w.tolerance = f32_sums;
}

}  // namespace

std::vector<Entry> scan_workloads() {
  return {
      {"softmax_rows", 1.03, 1, softmax_rows},
      {"cumsum_rows", 1.04, 1, [](Workload& w) { dense_cumsum(w, {w.rows(8192), w.length(8192)}, 1); }},
      {"cumsum_cols", 1.4, 2, [](Workload& w) { dense_cumsum(w, {w.rows(8192), w.length(8192)}, 0); }},
      {"cumsum_flat", 1.2, 2, [](Workload& w) { dense_cumsum(w, {w.rows(large) + w.variation.extra}, 0); }},
      {"segsum_uniform", 1.11, 2, [](Workload& w) { segmented_sum(w, Lengths::uniform); }},
      {"segsum_short", 1.25, 2, [](Workload& w) { segmented_sum(w, Lengths::brief); }},
      {"segsum_skewed", 1.15, 2, [](Workload& w) { segmented_sum(w, Lengths::skewed); }},
      {"segsum_indices", 1.07, 2, [](Workload& w) { segmented_sum(w, std::nullopt); }},
      {"scan_step", 1.3, 4, [](Workload& w) { scan_step(w, false); }},
      {"scan_step_indices", 1.6, 4, [](Workload& w) { scan_step(w, true); }},
      {"prod_grad", 1.7, 3, prod_grad},
      {"render", 2.0, 2, [](Workload& w) { render(w, 1); }},
      // 1.5 times the limit of the row above.
      {"render_spare", 3.0, 2, [](Workload& w) { render(w, 10); }},
      {"jagged_pool", 1.5, 2, jagged_pool},
      {"recurrence", 1.1, 1, recurrence},
      // The extremes of the shapes above, held to the limits of their nearest relatives.
      {"cumsum_unit_rows", 1.04, 1, [](Workload& w) { dense_cumsum(w, {w.rows(large), 1}, 1); }},
      {"cumsum_8_cols", 1.4, 2, [](Workload& w) { dense_cumsum(w, {w.rows(large / 8), w.length(8)}, 0); }},
  };
}

}  // namespace kerf::bench
