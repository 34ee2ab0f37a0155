// Top-k, alone and with the work around it.
#include "workload.hpp"

namespace kerf::bench {
namespace {

constexpr std::int64_t vocabulary_size = 128256;

Value scores(Workload& w, std::int64_t rows, std::int64_t length) {
  const Shape shape =
      rows == 1 ? Shape{1, w.length(w.scaled(length))} : Shape{w.rows(rows), w.length(length)};
  if (w.variation.order == Order::random) return w.centred("x", w.real(), shape);
  if (w.variation.order == Order::constant) return w.uniform("zeros", f32, shape, 0, 0);
  return w.computed("ascending", f32, shape,
                    [row = w.sizes_of(shape)[1]](const Value& i) { return i % row; });
}

void top_k(Workload& w, std::int64_t rows, std::int64_t length, std::int64_t k) {
  const auto [values, indices] = topk(scores(w, rows, length), k, 1);
  w.graph.output("values", values);
  w.graph.output("indices", indices);
  w.mostly_reads = true;
}

void moe_route(Workload& w) {
  const auto [weights, experts] =
      topk(softmax(w.centred("logits", w.real(), {w.rows(16384), w.length(256)}), 1), 8, 1);
  w.graph.output("weights", weights / sum(weights, 1, {.keep = true}));
  w.graph.output("experts", experts);
  w.mostly_reads = true;
  w.tolerance = 1e-5;
}

/// Temperature, top-k, top-p, and one draw by the inverse distribution.
void sample(Workload& w) {
  const Dim rows = w.rows(64);
  const auto [top, tokens] =
      topk(w.centred("logits", w.real(), {rows, w.length(vocabulary_size)}) / 0.8, 50, 1);
  const Value p = softmax(top, 1);
  const Value cdf = cumsum(where(cumsum(p, 1) - p < 0.9, p, 0), 1);
  const Value pick =
      sum(cdf < w.uniform("uniform", f32, {rows, 1}, 0, 1) * slice(cdf, 1, 49, 50), 1, {.keep = true});
  w.graph.output("token", gather(tokens, minimum(pick, 49), 1));
  w.mostly_reads = true;
}

}  // namespace

std::vector<Entry> select_workloads() {
  return {
      {"topk_rows", 1.5, 1, [](Workload& w) { top_k(w, 4096, 4096, 32); }},
      {"topk_vocab", 2.2, 2, [](Workload& w) { top_k(w, 64, vocabulary_size, 50); }},
      {"topk_vocab_one", 5.5, 2, [](Workload& w) { top_k(w, 1, vocabulary_size, 50); }},
      {"topk_flat", 2.7, 4, [](Workload& w) { top_k(w, 1, 1 << 24, 1024); }},
      {"moe_route", 2.2, 1, moe_route},
      {"sample", 2.6, 2, sample},
  };
}

}  // namespace kerf::bench
