// Ordinary jobs of models and renderers, written as their users would write them.
#include "workload.hpp"

namespace kerf::bench {
namespace {

constexpr Reduce keep{.keep = true};
constexpr std::int64_t vocabulary = 128256;
/// One step of bf16, and what the order of a long f32 sum can change.
constexpr double bf16_step = 0x1p-7;
constexpr double f32_rounding = 2e-5;

void finish(Workload& w, const Values& outputs, double tolerance = 0) {
  w.graph.output_list("out", outputs);
  w.tolerance = tolerance;
}

// ---- layout ----

void split_heads(Workload& w) {
  const Dim batch = w.named("B", 8);
  const Dim tokens = w.named("S", 2048);
  const Value heads = reshape(w.centred("x", bf16, {batch, tokens, 6144}), {batch, tokens, 3, 32, 64});
  finish(w, unbind(permute(heads, {2, 0, 3, 1, 4}), 0));
}

void unet_cat(Workload& w) {
  const Dim batch = w.named("B", 4);
  const Dim height = w.named("H", 128);
  const Dim width = w.named("W", 128);
  finish(w, {cat({w.centred("a", f16, {batch, 320, height, width}),
                  w.centred("b", f16, {batch, 640, height, width})},
                 1)});
}

void pad_image(Workload& w) {
  finish(w, {pad(pad(w.centred("x", f16, {w.named("B", 64), 64, 112, 112}), 2, 1, 1), 3, 1, 1)});
}

void space_to_depth(Workload& w) {
  const Value x = w.centred("x", f16, {w.named("B", 64), 3, 640, 640});
  Values parts;
  for (int i = 0; i < 4; ++i) parts.push_back(slice(slice(x, 2, i % 2, to_end, 2), 3, i / 2, to_end, 2));
  finish(w, {cat(parts, 1)});
}

// ---- pointwise work and rows ----

void bias_gelu(Workload& w) {
  const Value x = w.centred("x", bf16, {w.named("T", 8192), 8192});
  finish(w, {gelu(x + w.centred("b", bf16, {8192}))}, bf16_step);
}

void swiglu(Workload& w) {
  const auto [gate, up] = split(w.centred("x", bf16, {w.named("T", 8192), 28672}), {14336, 14336}, 1);
  finish(w, {silu(gate) * up}, bf16_step);
}

void rope(Workload& w) {
  const Dim tokens = w.named("T", 8192);
  const Value cos = w.centred("cos", bf16, {tokens, 1, 64});
  const Value sin = w.centred("sin", bf16, {tokens, 1, 64});
  const auto turn = [&](const char* name, std::int64_t heads) {
    const auto [a, b] = split(w.centred(name, bf16, {tokens, heads, 128}), {64, 64}, 2);
    return cat({a * cos - b * sin, b * cos + a * sin}, 2);
  };
  finish(w, {turn("q", 32), turn("k", 8)}, bf16_step);
}

void add_rmsnorm(Workload& w, std::int64_t rows) {
  const Shape shape{w.named("T", rows), 4096};
  const Value x = w.centred("x", bf16, shape);
  const Value total = x + w.centred("residual", bf16, shape);
  finish(w, {rms_norm(total, 1) * w.centred("w", bf16, {4096}), total}, bf16_step);
}

void rmsnorm_bwd(Workload& w) {
  const Shape shape{w.named("T", 16384), 4096};
  const Value x = w.centred("x", bf16, shape);
  const Value gain = w.centred("w", bf16, {4096});
  finish(w, vjp({rms_norm(x, 1) * gain}, {w.centred("dy", bf16, shape)}, {x, gain}), bf16_step);
}

void cross_entropy(Workload& w) {
  const Dim tokens = w.named("T", 4096);
  const Value logits = w.centred("logits", bf16, {tokens, vocabulary});
  const Value wide = cast(logits, f32);
  const Value labels = w.uniform("labels", i64, {tokens}, 0, vocabulary - 1);
  const Value loss = logsumexp(wide, 1) - squeeze(gather(wide, unsqueeze(labels, 1), 1), 1);
  finish(w, {loss, grad(sum(loss), logits)}, bf16_step);
}

void softmax_causal(Workload& w) {
  const Dim tokens = w.named("S", 1024);
  const Value x = w.centred("x", bf16, {w.named("B", 64), tokens, tokens});
  const Value place = w.graph.iota(tokens);
  finish(w, {softmax(where(place <= unsqueeze(place, 1), x * 0.125, -1e30), 2)}, bf16_step);
}

Value logits_of(Workload& w, std::int64_t rows) {
  return w.uniform("logits", f32, {w.named("B", rows), vocabulary}, -9, 9);
}

void argmax_vocab(Workload& w) { finish(w, {argmax(logits_of(w, 256), 1)}); }

// ---- scans and segments ----

void hgrn(Workload& w, bool backward) {
  const Shape shape{w.named("B", 8), w.named("T", 4096), 2048};
  const Value x = w.centred("x", bf16, shape);
  const Value gate = w.uniform("g", bf16, shape, -1, 0);
  const Value h = linear_scan(exp(gate), x, 1);
  finish(w, backward ? vjp({h}, {w.centred("dh", bf16, shape)}, {x, gate}) : Values{h}, bf16_step);
}

void hgrn_packed(Workload& w) {
  const Shape shape{w.named("N", 32768), 2048};
  const Value gate = w.uniform("g", bf16, shape, -1, 0);
  const Value x = w.centred("x", bf16, shape);
  finish(w, {linear_scan(exp(gate), x, w.random_segments(shape[0], 32))}, bf16_step);
}

void jagged_softmax(Workload& w) {
  const Dim n = w.named("N", 1 << 25);
  const Value x = w.centred("x", f32, {n});
  finish(w, {softmax(x, w.random_segments(n, 1 << 20))}, f32_rounding);
}

void render_bwd(Workload& w) {
  const Dim n = w.named("N", 1 << 23);
  const Segments rays = w.random_segments(n, 1 << 18);
  const Value sigma = w.uniform("sigma", f32, {n}, 0, 10);
  const Value rgb = w.uniform("rgb", f32, {n, 3}, 0, 1);
  const Value tau = sigma * w.uniform("dt", f32, {n}, 0, 0.01);
  const Value weight = exp(-cumsum(tau, rays, {.exclusive = true})) * (1 - exp(-tau));
  const Value colours = sum(unsqueeze(weight, 1) * rgb, rays);
  finish(w, vjp({colours}, {w.centred("d", f32, colours.shape())}, {sigma, rgb}), f32_rounding);
}

/// A few rows of the table take most of the ids, as in real data.
void embedding_bwd(Workload& w) {
  const Dim n = w.named("N", 1 << 19);
  const Value table = w.centred("table", f32, {32768, 128}, 0);
  const Value ids = w.computed("ids", i64, {n}, [](const Value& index) {
    const Value share = cast((random_bits(index) >> 32) & 0xffff, f32) * 0x1p-16;
    return 32768 * share * share * share;
  });
  finish(w, vjp({take(table, ids, 0)}, {w.centred("dy", f32, {n, 128})}, {table}), 5 * f32_rounding);
}

void moe_combine(Workload& w) {
  constexpr std::int64_t rows = 4096;
  const Dim tokens = w.named("T", rows);
  const Value experts = w.centred("y", bf16, {tokens * 8, 4096});
  const Value place = w.computed("place", i32, {tokens, 8},
                                 [](const Value& index) { return (index * 12345) & (8 * rows - 1); });
  finish(w, {sum(take(experts, place, 0) * w.uniform("w", bf16, {tokens, 8, 1}, 0, 1), 1)}, bf16_step);
}

// ---- selection ----

void topk_topp_sample(Workload& w) {
  const auto [top, tokens] = topk(logits_of(w, 64), 50, 1);
  const Value p = softmax(top, 1);
  const Value cdf = cumsum(where(cumsum(p, 1) - p < 0.9, p, 0), 1);
  const Value draw = w.uniform("u", f32, {top.size(0), 1}, 0, 1) * amax(cdf, 1, keep);
  finish(w, {gather(tokens, minimum(sum(cdf < draw, 1, keep), 49), 1)});
}

void topk_2048(Workload& w) {
  const auto [values, indices] = topk(w.centred("x", f32, {w.named("B", 256), 65536}), 2048, 1);
  finish(w, {values, indices});
}

/// A job of one op on one input.
std::function<void(Workload&)> unary(DType type, std::int64_t rows, const Shape& rest,
                                     const std::function<Values(const Value&)>& op, double tolerance = 0) {
  return [=](Workload& w) {
    Shape shape{w.named("B", rows)};
    shape.insert(shape.end(), rest.begin(), rest.end());
    finish(w, op(w.centred("x", type, shape)), tolerance);
  };
}

void offsets_small(Workload& w) {
  finish(w, {pad(cumsum(w.uniform("lengths", i32, {w.named("B", 16384)}, 0, 100), 0), 0, 1, 0)});
}

}  // namespace

std::vector<Entry> job_workloads() {
  const auto softmax_1 = [](const Value& x) { return Values{softmax(x, 1)}; };
  return {
      {"transpose", 1.06, 1,
       unary(f32, 8192, {8192}, [](const Value& x) { return Values{transpose(x, 0, 1)}; })},
      {"split_heads", 1.06, 1, split_heads},
      {"split_xyz", 1.10, 1, unary(f32, 1 << 24, {3}, [](const Value& x) { return Values(unbind(x, 1)); })},
      {"unet_cat", 1.03, 1, unet_cat},
      {"pad_image", 1.09, 1, pad_image},
      {"space_to_depth", 1.15, 1, space_to_depth},
      {"bias_gelu", 1.20, 1, bias_gelu},
      {"swiglu", 1.02, 1, swiglu},
      {"rope", 1.06, 1, rope},
      {"add_rmsnorm", 1.03, 1, [](Workload& w) { add_rmsnorm(w, 8192); }},
      {"add_rmsnorm_decode", 1.30, 1, [](Workload& w) { add_rmsnorm(w, 32); }},
      {"rmsnorm_bwd", 1.15, 3, rmsnorm_bwd},
      {"cross_entropy", 1.13, 2, cross_entropy},
      {"softmax_vocab", 1.10, 1, unary(f32, 256, {vocabulary}, softmax_1, f32_rounding)},
      {"softmax_causal", 1.06, 1, softmax_causal},
      {"softmax_channels", 1.15, 1, unary(f32, 8, {21, 512, 512}, softmax_1, f32_rounding)},
      {"bias_grad", 1.06, 2,
       unary(
           bf16, 65536, {1024}, [](const Value& x) { return Values{sum(x, 0)}; }, bf16_step)},
      {"argmax_vocab", 1.10, 1, argmax_vocab},
      {"hgrn", 1.12, 1, [](Workload& w) { hgrn(w, false); }},
      {"hgrn_bwd", 2.20, 2, [](Workload& w) { hgrn(w, true); }},
      {"hgrn_packed", 1.35, 4, hgrn_packed},
      {"logcumsumexp", 1.70, 1,
       unary(
           f32, 8192, {4096}, [](const Value& x) { return Values{logcumsumexp(x, 1)}; }, f32_rounding)},
      {"offsets_small", 2.00, 2, offsets_small},
      {"jagged_softmax", 1.60, 8, jagged_softmax},
      {"render_bwd", 1.60, 8, render_bwd},
      {"embedding_bwd", 1.80, 12, embedding_bwd},
      {"moe_combine", 1.03, 1, moe_combine},
      {"topk_topp_sample", 1.75, 3, topk_topp_sample},
      {"topk_2048", 3.00, 3, topk_2048},
      {"sort_rows", 6.00, 1, unary(f32, 16384, {1024}, [](const Value& x) { return Values{sort(x, 1)}; })},
  };
}

}  // namespace kerf::bench
