// Jobs that change, sort and search segments.
#include <algorithm>
#include <cmath>

#include "workload.hpp"

namespace kerf::bench {
namespace {

/// Offsets that cover n elements with `count` segments of geometric lengths: the cuts fall evenly at random.
Sizes random_offsets(std::int64_t n, std::int64_t count, std::uint64_t seed) {
  Sizes offsets(count + 1, n);
  for (std::int64_t i = 0; i < count; ++i) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    offsets[i] = i == 0 ? 0 : static_cast<std::int64_t>((seed >> 20) % static_cast<std::uint64_t>(n));
  }
  std::ranges::sort(offsets);
  return offsets;
}

/// `n` rows with these channels, in segments of this mean length.
class Batch {
 public:
  Batch(Workload& w, std::int64_t n, std::int64_t mean)
      : w_(w),
        used_(w.scaled(n)),
        segments_(std::max<std::int64_t>(used_ / mean, 1)),
        rows(w.named("n", used_)),
        count(w.named("count", segments_)) {}

  Segments segments(const std::string& name) const {
    return w_.segments(name, count, std::bind_front(random_offsets, used_, segments_, w_.inputs.size()));
  }
  Ragged input(const std::string& name, DType type, Shape channels = {}) const {
    channels.insert(channels.begin(), rows);
    return {w_.uniform(name, type, channels, -1000, 1000), segments(name + "_offsets")};
  }

 private:
  Workload& w_;
  std::int64_t used_;
  std::int64_t segments_;

 public:
  const Dim rows;
  const Dim count;
};

void ragged_cat(Workload& w, DType type, std::int64_t n, std::int64_t mean, const Shape& channels) {
  const Batch batch(w, n, mean);
  const Ragged joined = cat({batch.input("a", type, channels), batch.input("b", type, channels)});
  w.graph.output_list("out", {joined.values, joined.segments.offsets()});
}

void ragged_split(Workload& w) {
  const Batch batch(w, 1 << 19, 128);
  const std::vector layouts{batch.segments("a_offsets"), batch.segments("b_offsets")};
  const Ragged whole{w.centred("x", w.real(bf16), {2 * batch.rows, 256}),
                     Segments::from_offsets(layouts[0].offsets() + layouts[1].offsets())};
  const std::vector<Ragged> parts = split(whole, layouts, {batch.rows, batch.rows});
  w.graph.output_list("out", {parts[0].values, parts[1].values});
}

void ragged_take(Workload& w) {
  const Batch batch(w, 1 << 24, 32);
  const std::int64_t count = w.sizes_of({batch.count})[0];
  const Value order =
      w.computed("order", i64, {batch.count}, [count](const Value& i) { return i * 2654435761 % count; });
  const Ragged taken = take(batch.input("x", i64), order, batch.rows);
  w.graph.output_list("out", {taken.values, taken.segments.offsets()});
}

void compaction(Workload& w) {
  const Dim n = w.named("n", w.scaled(1 << 26));
  const Value x = w.centred("x", w.real(), {n});
  const Ragged kept = compact(x, x > 0, n * 9 / 16);
  w.graph.output_list("out", {kept.values, kept.segments.offsets()});
}

void ragged_sort(Workload& w, std::int64_t mean) {
  const Ragged x = Batch(w, 1 << 24, mean).input("x", w.real());
  w.graph.output("out", sort(x.values, x.segments));
}

void ragged_topk(Workload& w) {
  Sizes offsets{0};
  for (std::int64_t row = 0; row < 64; ++row) offsets.push_back(offsets.back() + 6144 + row * 2731 % 4096);
  const Value x = w.centred("x", w.real(), {64 * 163840}, 0.05);
  const auto [values, indices] = topk(x, 2048, w.segments("offsets", 64, [=] { return offsets; }));
  w.graph.output_list("out", {values, indices});
}

void top_2048(Workload& w, std::int64_t rows, std::int64_t length, bool sorted) {
  const Value x = w.centred("x", w.real(), {w.rows(rows), w.length(length)});
  const auto [values, indices] = topk(x, 2048, 1, {.sorted = sorted});
  w.graph.output_list("out", {values, indices});
}

/// Importance sampling: inverts each ray's distribution over 256 bins at 96 points.
void resample(Workload& w) {
  const Dim rays = w.rows(1 << 16);
  const Value edges = w.computed("edges", f32, {rays, 257}, [](const Value& i) { return i % 257; });
  const Value weights = w.uniform("weights", f32, {rays, 256}, 0.5, 1);
  const Value ends = cumsum(weights, 1);
  const Value u = w.uniform("u", f32, {rays, 96}, 0, 1) * sum(weights, 1, {.keep = true});
  const Value bin = minimum(searchsorted(ends, u), 255);
  const Value end = gather(edges, bin + 1, 1);
  w.graph.output("out",
                 end - (end - gather(edges, bin, 1)) * (gather(ends, bin, 1) - u) / gather(weights, bin, 1));
  w.tolerance = 1e-5;
}

}  // namespace

std::vector<Entry> ragged_workloads() {
  return {
      {"ragged_cat", 1.03, 3, [](Workload& w) { ragged_cat(w, w.real(bf16), 1 << 19, 128, {256}); }},
      {"ragged_split", 1.03, 2, ragged_split},
      {"ragged_cat_ids", 1.25, 2, [](Workload& w) { ragged_cat(w, i64, 1 << 24, 32, {}); }},
      {"ragged_take", 1.3, 4, ragged_take},
      {"compact", 1.35, 3, compaction},
      {"ragged_sort_short", 6, 16, [](Workload& w) { ragged_sort(w, 32); }},
      {"ragged_sort_long", 12, 16, [](Workload& w) { ragged_sort(w, 1024); }},
      {"ragged_topk", 10.9, 3, ragged_topk},
      {"topk_2048_unsorted", 2.2, 3, [](Workload& w) { top_2048(w, 256, 65536, false); }},
      {"resample", 1.5, 1, resample},
  };
}

std::vector<Entry> sort_workloads() {
  const auto rows_of = [](std::int64_t length) {
    return [=](Workload& w) {
      w.graph.output("out", sort(w.centred("x", w.real(), {(1 << 24) / length, length}), 1));
    };
  };
  return {
      // Compare ragged_topk with topk_2048_short, and ragged_sort_short/giant with sort_flat.
      {"topk_2048_short", 0, 0, [](Workload& w) { top_2048(w, 64, 8192, true); }},
      {"sort_flat", 0, 0, rows_of(1 << 24)},
      {"argsort_flat", 0, 0,
       [](Workload& w) { w.graph.output("out", argsort(w.centred("x", w.real(), {1 << 24}), 0)); }},
      {"sort_64", 0, 0, rows_of(64)},
      {"sort_4096", 0, 0, rows_of(4096)},
      {"sort_65536", 0, 0, rows_of(65536)},
      {"sort_131072", 0, 0, rows_of(131072)},
  };
}

}  // namespace kerf::bench
