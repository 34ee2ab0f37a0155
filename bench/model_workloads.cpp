// More jobs of ordinary models. They have no limits, and show whether what serves the others serves in
// general.
#include "workload.hpp"

namespace kerf::bench {
namespace {

constexpr Reduce keep_axis{.keep = true};

void give(Workload& w, const Values& outputs) {
  w.graph.output_list("out", outputs);
  w.tolerance = outputs[0].dtype() == f32 ? 1e-3 : 0x1p-6;
}

/// The result, or with `backward` the gradients by `inputs`.
void give(Workload& w, const Value& y, const Values& inputs, bool backward) {
  give(w, backward ? vjp({y}, {w.centred("dy", y.dtype(), y.shape())}, inputs) : Values{y});
}

Value images(Workload& w, DType type, const Shape& rest, std::int64_t batch) {
  Shape shape{w.named("B", batch)};
  shape.insert(shape.end(), rest.begin(), rest.end());
  return w.centred("x", type, shape);
}

// ---- layout ----

void normalise_pixels(Workload& w) {
  const Value x = w.uniform("x", u8, {w.named("B", 256), 224, 224, 3}, 0, 255);
  const Value centred = cast(x, f32) * w.centred("scale", f32, {3}) + w.centred("shift", f32, {3});
  give(w, {cast(permute(centred, {0, 3, 1, 2}), f16)});
}

void pixel_shuffle(Workload& w) {
  const Value x = images(w, f16, {64, 2, 2, 128, 128}, 16);
  give(w, {reshape(permute(x, {0, 1, 4, 2, 5, 3}), {x.size(0), 64, 256, 256})});
}

void named_cat(Workload& w) {
  const Dim rows = w.named("B", 65536);
  Values parts;
  for (const std::int64_t width : {128, 200, 64, 376}) {
    const std::string name = "width" + std::to_string(parts.size());
    parts.push_back(w.centred("x_" + name, f16, {rows, w.named(name, width)}));
  }
  give(w, {cat(parts, 1)});
}

void grow_cache(Workload& w) {
  const Dim batch = w.named("B", 16);
  give(w, {cat({w.centred("past", f16, {batch, 32, w.named("S", 1023), 128}),
                w.centred("latest", f16, {batch, 32, 1, 128})},
               2)});
}

// ---- norms and sums ----

void layer_norm_job(Workload& w, bool backward) {
  const Value x = images(w, bf16, {1024}, 65536);
  const Value gain = w.centred("gain", bf16, {1024});
  const Value bias = w.centred("bias", bf16, {1024});
  give(w, layer_norm(x, 1) * gain + bias, {x, gain, bias}, backward);
}

void group_norm_job(Workload& w, bool backward) {
  const Value x = images(w, f16, {320, 64, 64}, 32);
  const Value gain = w.centred("gain", f16, {320, 1, 1});
  const Value normed = reshape(layer_norm(reshape(x, {x.size(0), 32, 10 * 64 * 64}), 2), x.shape());
  give(w, silu(normed * gain + w.centred("bias", f16, {320, 1, 1})), {x, gain}, backward);
}

void batch_statistics(Workload& w) {
  const Value x = images(w, f16, {256, 56, 56}, 64);
  const Value wide = cast(x, f32);
  give(w, {mean(wide, {0, 2, 3}), mean(wide * wide, {0, 2, 3})});
}

/// A norm over the channels of an image, which are first moved to the end.
void channels_last_norm(Workload& w) {
  const Value x = permute(images(w, bf16, {192, 56, 56}, 96), {0, 2, 3, 1});
  give(w, {layer_norm(x, 3) * w.centred("gain", bf16, {192})});
}

void softmax_bwd(Workload& w) {
  const Value x = images(w, bf16, {2048}, 32768);
  give(w, softmax(x * 0.125, 1), {x}, true);
}

// ---- recurrences and segments ----

void advantages(Workload& w) {
  const Shape shape{w.named("T", 2048), w.named("B", 8192)};
  const Value goes_on = cast(w.uniform("done", f32, shape, 0, 1) > 0.01, f32);
  const Value value = w.centred("value", f32, shape);
  const Value error = w.centred("reward", f32, shape) + 0.99 * goes_on * shift(value, 0, -1) - value;
  give(w, {linear_scan(0.94 * goes_on, error, 0, {.reverse = true})});
}

void mamba_scan(Workload& w) {
  const Dim n = w.named("N", 8192);
  const Value step = w.uniform("step", bf16, {n, 4096, 1}, 0, 0.1);
  const Value decay = exp(step * w.uniform("A", f32, {4096, 16}, -4, 0));
  const Value inflow = step * w.centred("x", bf16, {n, 4096, 1}) * w.centred("B", bf16, {n, 1, 16});
  const Value states = linear_scan(decay, inflow, w.random_segments(n, 8));
  give(w, {cast(sum(states * w.centred("C", bf16, {n, 1, 16}), 2), bf16)});
}

void graph_attention(Workload& w) {
  const Dim edges = w.named("N", 1 << 20);
  const Segments nodes = w.random_segments(edges, 1 << 15);
  const Value weights = softmax(w.centred("scores", f32, {edges, 8}), nodes);
  give(w, {sum(unsqueeze(weights, 2) * w.centred("messages", f32, {edges, 8, 16}), nodes)});
}

void target_attention(Workload& w) {
  const Dim n = w.named("N", 1 << 20);
  const Segments users = w.random_segments(n, 1 << 13);
  const Value weights = softmax(w.centred("scores", f16, {n}), users);
  give(w, {sum(unsqueeze(weights, 1) * w.centred("items", f16, {n, 128}), users)});
}

void jagged_mean(Workload& w, bool backward) {
  const Dim n = w.named("N", 1 << 20);
  const Value x = w.centred("x", bf16, {n, 128});
  give(w, mean(x, w.random_segments(n, 1 << 15)), {x}, backward);
}

void jagged_topk(Workload& w) {
  const Dim n = w.named("N", 1 << 25);
  const auto [values, indices] = topk(w.centred("x", f32, {n}), 16, w.random_segments(n, 1 << 14));
  give(w, {values, indices});
}

void topk_along(Workload& w, const Shape& rest, std::int64_t batch, std::int64_t k) {
  const auto [values, indices] = topk(images(w, f32, rest, batch), k, 1);
  give(w, {values, indices});
}

/// A job of one op on one input.
Entry of_images(const char* name, DType type, std::int64_t batch, const Shape& rest,
                const std::function<Value(const Value&)>& op) {
  return {name, 0, 0, [=](Workload& w) { give(w, {op(images(w, type, rest, batch))}); }};
}

}  // namespace

std::vector<Entry> model_workloads() {
  using X = const Value&;
  return {
      of_images("to_channels_last", f16, 64, {256, 56, 56}, [](X x) { return permute(x, {0, 2, 3, 1}); }),
      of_images("to_channels_first", f16, 64, {49, 49, 320}, [](X x) { return permute(x, {0, 3, 1, 2}); }),
      of_images("merge_heads", bf16, 16, {32, 2048, 64}, [](X x) { return permute(x, {0, 2, 1, 3}); }),
      of_images("patches", f16, 512, {3, 14, 16, 14, 16}, [](X x) { return permute(x, {0, 2, 4, 3, 5, 1}); }),
      of_images("to_rgb", f16, 512, {3, 224, 224}, [](X x) { return flip(permute(x, {0, 2, 3, 1}), 3); }),
      {"normalise_pixels", 0, 0, normalise_pixels},
      {"pixel_shuffle", 0, 0, pixel_shuffle},
      {"named_cat", 0, 0, named_cat},
      {"grow_cache", 0, 0, grow_cache},
      {"layer_norm", 0, 0, [](Workload& w) { layer_norm_job(w, false); }},
      {"layer_norm_bwd", 0, 0, [](Workload& w) { layer_norm_job(w, true); }},
      {"group_norm", 0, 0, [](Workload& w) { group_norm_job(w, false); }},
      {"group_norm_bwd", 0, 0, [](Workload& w) { group_norm_job(w, true); }},
      {"batch_statistics", 0, 0, batch_statistics},
      {"channels_last_norm", 0, 0, channels_last_norm},
      {"softmax_bwd", 0, 0, softmax_bwd},
      of_images("unit_vectors", f32, 1 << 23, {3}, [](X x) { return x * rsqrt(sum(x * x, 1, keep_axis)); }),
      of_images("average_pool", f16, 512, {2048, 7, 7}, [](X x) { return mean(x, {2, 3}); }),
      of_images("average_pool_last", f16, 64, {56, 56, 256}, [](X x) { return mean(x, {1, 2}); }),
      of_images("sum_of_all", f32, 8192, {4096}, [](X x) { return sum(x * x); }),
      of_images("odd_column_sums", bf16, 65536, {1001}, [](X x) { return sum(x, 0); }),
      of_images("softmax_long", f32, 4, {1 << 23}, [](X x) { return softmax(x, 1); }),
      of_images("max_pool", f16, 64, {64, 56, 2, 56, 2}, [](X x) { return amax(x, {3, 5}); }),
      {"advantages", 0, 0, advantages},
      {"mamba_scan", 0, 0, mamba_scan},
      {"graph_attention", 0, 0, graph_attention},
      {"target_attention", 0, 0, target_attention},
      {"jagged_mean", 0, 0, [](Workload& w) { jagged_mean(w, false); }},
      {"jagged_mean_bwd", 0, 0, [](Workload& w) { jagged_mean(w, true); }},
      {"jagged_topk", 0, 0, jagged_topk},
      {"topk_classes", 0, 0, [](Workload& w) { topk_along(w, {150, 16384}, 16, 5); }},
      {"topk_anchors", 0, 0, [](Workload& w) { topk_along(w, {8400, 80}, 32, 100); }},
      of_images("argmax_classes", f16, 16, {150, 256, 128}, [](X x) { return argmax(x, 1); }),
  };
}

}  // namespace kerf::bench
