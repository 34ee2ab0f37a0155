// Graphs that are large themselves, whose cost is on the host.
#include "workload.hpp"

namespace kerf::bench {
namespace {

/// About `nodes` nodes of pointwise ops and views, with a reduction or a scan now and then.
void chain(Workload& w, int nodes) {
  const Value bias = w.centred("bias", f32, {256});
  Value x = w.centred("x", f32, {1024, 256});
  for (int i = 0; i < nodes / 4; ++i) {
    x = tanh(x * 1.01 + bias);
    x = i % 50 == 24 ? x - mean(x, 1, {.keep = true}) : i % 50 == 49 ? cumsum(x, 1) : flip(x, 1);
  }
  w.graph.output("out", x);
}

void wide_cat(Workload& w) {
  Values pieces;
  pieces.reserve(5000);
  for (int i = 0; i < 5000; ++i) pieces.push_back(w.centred("x" + std::to_string(i), f32, {256, 1 + i % 7}));
  w.graph.output("out", cat(pieces, 1));
}

/// 1,280 features of 16 tables, shuffled into 4 groups.
void wide_regroup(Workload& w) {
  Values features;
  for (int table = 0; table < 16; ++table) {
    Shape widths;
    Dim total = 0;
    for (int i = 0; i < 80; ++i) total = total + widths.emplace_back(4 << (table + i) % 6);
    for (const Value& feature :
         split_with_sizes(w.centred("table" + std::to_string(table), f32, {1024, total}), widths, 1))
      features.push_back(feature);
  }
  std::vector<Values> groups(4);
  for (std::size_t i = 0; i < features.size(); ++i)
    groups[i % 4].push_back(features[i * 77 % features.size()]);
  for (int i = 0; const Values& group : groups) w.graph.output("group" + std::to_string(i++), cat(group, 1));
}

}  // namespace

std::vector<Entry> scale_workloads() {
  return {
      {"chain_10k", 0, 0, [](Workload& w) { chain(w, 10000); }},
      {"chain_100k", 0, 0, [](Workload& w) { chain(w, 100000); }},
      {"cat_5000", 0, 0, wide_cat},
      {"regroup_1280", 0, 0, wide_regroup},
  };
}

}  // namespace kerf::bench
