// Jobs that mostly move data, written as naively as a model would write them.
#include <array>
#include <numeric>

#include "workload.hpp"

namespace kerf::bench {
namespace {

void append(Values& all, const Values& parts, int first, int end) {
  all.insert(all.end(), parts.begin() + first, parts.begin() + end);
}

void split_cat(Workload& w, int rows) {
  const Dim batch = w.rows(rows);
  const Values parts =
      split(cat({w.centred("x", w.real(), {batch, 128}), w.centred("y", w.real(), {batch, 128})}, 1), 32, 1);
  w.graph.output(
      "out", cat({cat(parts, 1), cat({parts[0], w.centred("z", w.real(), {batch, w.length(32)})}, 1)}, 1));
}

void split_cat_partial(Workload& w, int rows) {
  const Dim batch = w.rows(rows);
  const Values a = split(w.centred("x1", w.real(), {batch, 96 * 21}, 14.0 / 21), 96, 1);
  const Values b = split(w.centred("x2", w.real(), {batch, 96 * 4}), 96, 1);
  const Value y = w.centred("y", w.real(), {batch, 96});
  const Value z = w.centred("z", w.real(), {batch, 96});
  Values parts{z};
  append(parts, a, 0, 6);
  append(parts, a, 15, 18);
  parts.push_back(y);
  append(parts, a, 10, 15);
  parts.push_back(y);
  append(parts, b, 0, 4);
  parts.push_back(z);
  w.graph.output("out", cat(parts, 1));
}

void select_cat(Workload& w, int rows) {
  const Dim batch = w.rows(rows);
  const Value x = w.centred("x", w.real(), {batch, 6, 128});
  const Value y = w.centred("y", w.real(), {batch, 6, 128}, 5.0 / 6);
  const auto pick = [](const Value& from, std::initializer_list<int> rows) {
    Values picked;
    for (const int row : rows) picked.push_back(select(from, 1, row));
    return cat(picked, 1);
  };
  w.graph.output_list("out", {pick(x, {0, 1, 2, 3, 4, 5}), pick(x, {0, 1, 2, 3, 4}), pick(x, {0, 2, 4}),
                              pick(y, {0, 1, 2, 3, 4})});
}

void view_cat(Workload& w) {
  Values views = split(w.centred("x", f32, {7, 8, 96}), 1, 0);
  for (Value& view : views) view = reshape(view, {8, 96});
  w.graph.output("out", cat({views[0], cat({views[0], cat(views, 1)}, 1)}, 1));
}

void list_add(Workload& w) {
  const Value y = w.centred("y", f32, {1, 16});
  const Value z = w.centred("z", f32, {1, 16});
  const Value bias = w.graph.scalar("bias", f32);
  Value total = y;
  for (const char* name : {"x_0", "x_1", "x_2"}) total = total + w.centred(name, f32, {1, 16}) + bias;
  w.graph.output_list("out", {total, z + y, total + (z + y)});
  w.scalars = {{"bias", 0.1}};
}

/// 240 features of three tables, permuted into two groups.
void regroup(Workload& w) {
  constexpr std::array<int, 6> widths{4, 8, 16, 32, 64, 128};
  const Dim batch = w.rows(4096);
  Values features;
  for (int table = 0; table < 3; ++table) {
    Shape sizes;
    for (int i = 80 * table; i < 80 * (table + 1); ++i) sizes.emplace_back(widths.at(i * 7 % 6));
    const Dim width = std::accumulate(sizes.begin(), sizes.end(), Dim(0));
    append(features,
           split_with_sizes(w.centred("table" + std::to_string(table), w.real(), {batch, width}), sizes, 1),
           0, 80);
  }
  std::array<Values, 2> groups;
  for (int i = 0; i < 240; ++i) groups.at(i / 120).push_back(features[i * 77 % 240]);
  w.graph.output_list("out", {cat(groups[0], 1), cat(groups[1], 1)});
}

void cat_odd(Workload& w) {
  const Dim batch = w.rows(16384);
  Values columns;
  for (int i = 0; i < 100; ++i)
    columns.push_back(w.centred("x" + std::to_string(i), w.real(f16), {batch, 1 + i * 37 % 61}));
  w.graph.output("out", cat(columns, 1));
}

/// 32 query and 8 key heads of 128: split, RMS norm per head, rotate, cat.
void qkv_rope(Workload& w) {
  const Dim tokens = w.rows(8192);
  const auto [q, k, v] = split(w.centred("qkv", w.real(bf16), {tokens, 6144}), {4096, 1024, 1024}, 1);
  const Value c = unsqueeze(w.centred("cos", f32, {tokens, 64}), 1);
  const Value s = unsqueeze(w.centred("sin", f32, {tokens, 64}), 1);
  const auto heads = [&](const Value& x, const Value& gain) {
    const auto [low, high] =
        split(rms_norm(cast(reshape(x, {tokens, -1, 128}), f32), -1) * gain, {64, 64}, -1);
    return cast(cat({low * c - high * s, high * c + low * s}, -1), x.dtype());
  };
  w.graph.output_list(
      "out", {heads(q, w.centred("q_gain", f32, {128})), heads(k, w.centred("k_gain", f32, {128})), v});
  w.tolerance = 0x1p-7;  // one step of bf16
}

}  // namespace

std::vector<Entry> split_cat_workloads() {
  return {
      {"split_cat", 1.25, 1, [](Workload& w) { split_cat(w, 1024); }},
      {"split_cat_partial", 1.10, 1, [](Workload& w) { split_cat_partial(w, 1024); }},
      {"select_cat", 1.15, 1, [](Workload& w) { select_cat(w, 1024); }},
      {"split_cat_big", 1.04, 1, [](Workload& w) { split_cat(w, 32768); }},
      {"split_cat_partial_big", 1.03, 1, [](Workload& w) { split_cat_partial(w, 32768); }},
      {"select_cat_big", 1.10, 1, [](Workload& w) { select_cat(w, 32768); }},
      {"view_cat", 1.5, 1, view_cat},
      {"list_add", 1.5, 1, list_add},
      {"regroup", 1.12, 1, regroup},
      {"cat_odd", 1.5, 1, cat_odd},
      {"qkv_rope", 1.2, 1, qkv_rope},
  };
}

}  // namespace kerf::bench
