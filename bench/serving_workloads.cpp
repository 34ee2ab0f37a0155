// The jobs between the matrix products of a language model, and an optimiser's step.
#include <cmath>
#include "workload.hpp"

namespace kerf::bench {
namespace {

constexpr Reduce per_row{.keep = true};

/// Marks the latest input as one of which the job overwrites this share.
Value overwritten(Workload& w, const Value& input, double share = 1) {
  w.inputs.back().share_written = share;
  return input;
}

void top_p_sample(Workload& w, std::int64_t batch) {
  constexpr std::int64_t tokens = 128256;
  const Dim rows = w.named("batch", w.scaled(batch));
  // A sum of four uniform numbers is close to the bell that real logits have.
  const Value logits = w.computed("logits", f32, {rows, tokens}, [](const Value& i) {
    Value total = -2.0;
    for (int seed = 0; seed < 4; ++seed) total += kerf::uniform(seed, i);
    return total * std::sqrt(3.0);
  });
  const Value seeds = w.computed("seeds", i64, {rows, 1}, random_bits);
  const Value x = logits / 0.8;
  const Value least = cutoff(x, softmax(x, 1), 0.9, 1, per_row);
  const Value noise = -log(-log(kerf::uniform(seeds, w.graph.iota(tokens, i64))));
  w.graph.output("token", argmax(where(x >= least, x + noise, -INFINITY), 1));
}

void kv_append(Workload& w) {
  constexpr std::int64_t query_heads = 32;
  constexpr std::int64_t kv_heads = 8;
  constexpr std::int64_t size = 128;
  constexpr std::int64_t slots = 500000;
  const std::int64_t count = w.scaled(8192);
  const Dim tokens = w.named("tokens", count);
  const Value qkv = w.centred("qkv", bf16, {tokens, query_heads + 2 * kv_heads, size});
  const Value cosines = w.uniform("cosines", f32, {tokens, 1, size / 2}, -1, 1);
  const Value sines = w.uniform("sines", f32, {tokens, 1, size / 2}, -1, 1);
  const Value places = w.computed("slots", i64, {tokens}, [](const Value& i) { return i * 7919 % slots; });
  const auto norm_and_rotate = [&](const Value& x, const std::string& gain) {
    const auto [low, high] =
        split(rms_norm(x, 2) * w.uniform(gain, bf16, {size}, 0.5, 1.5), {size / 2, size / 2}, 2);
    return cast(cat({low * cosines - high * sines, high * cosines + low * sines}, 2), bf16);
  };
  const auto append = [&](const std::string& name, const Value& rows) {
    const Value cache = overwritten(w, w.centred(name, bf16, {slots / 16, 16, kv_heads, size}, 0),
                                    static_cast<double>(count) / slots);
    w.graph.update(cache,
                   reshape(put(reshape(cache, {slots, kv_heads, size}), places, rows, 0, {.unique = true}),
                           cache.shape()));
  };
  const auto [q, k, v] = split(qkv, {query_heads, kv_heads, kv_heads}, 1);
  w.graph.output("q", norm_and_rotate(q, "q_gain"));
  append("keys", norm_and_rotate(k, "k_gain"));
  append("values", v);
  w.tolerance = 0x1p-7;
}

void add_rmsnorm_fp8(Workload& w) {
  constexpr std::int64_t width = 7168;
  const Dim tokens = w.named("tokens", w.scaled(8192));
  const Value residual = overwritten(w, w.centred("residual", bf16, {tokens, width}));
  const Value sum = residual + w.centred("x", bf16, {tokens, width});
  const Value normed = rms_norm(sum, 1) * w.uniform("gain", bf16, {width}, 0.5, 1.5);
  const Value groups = reshape(cast(normed, f32), {tokens, width / 128, 128});
  const Value scales = maximum(amax(abs(groups), 2, per_row), 1e-6) / 448;
  w.graph.update(residual, sum);
  w.graph.output("scales", scales);
  w.graph.output("y", cast(groups * (1 / scales), f8e4m3));
  w.tolerance = 0x1p-3;
}

void adamw_in_place(Workload& w) {
  constexpr int tensors = 100;
  const auto shape_of = [&](int i) {
    return i % 2 == 0 ? Shape{w.scaled(1016 + 12 * i), 840 - 8 * (i % 3)} : Shape{1024};
  };
  Values gradients;
  Value squares = 0;
  for (int i = 0; i < tensors; ++i) {
    const Value& gradient =
        gradients.emplace_back(w.centred("gradient" + std::to_string(i), f32, shape_of(i)));
    squares += sum(gradient * gradient);
  }
  const Value clip = minimum(rsqrt(squares), 1);
  const Value rate = w.graph.scalar("rate", f32);
  w.scalars.emplace_back("rate", 1e-3);
  for (int i = 0; i < tensors; ++i) {
    const auto state = [&](const std::string& role, double low) {
      return overwritten(w, w.uniform(role + std::to_string(i), f32, shape_of(i), low, 1));
    };
    const Value weight = state("weight", -1);
    const Value mean = state("mean", -1);
    const Value square = state("square", 0.5);
    const Value gradient = gradients[i] * clip;
    const Value next_mean = 0.9 * mean + 0.1 * gradient;
    const Value next_square = 0.999 * square + 0.001 * gradient * gradient;
    w.graph.update(mean, next_mean);
    w.graph.update(square, next_square);
    w.graph.update(weight, weight - rate * (next_mean / (sqrt(next_square) + 1e-8) + 0.1 * weight));
  }
  w.tolerance = 2e-5;
}

void moe_align(Workload& w) {
  constexpr std::int64_t experts = 256;
  const Dim n = w.named("ids", w.scaled(131072));
  const Value ids = w.computed("experts", i32, {n}, [](const Value& i) { return random_bits(i) % experts; });
  const auto [rank, counts] = bucket(ids, experts);
  const Value offsets = cast(cumsum(pad(counts, 0, 1, 0), 0), i32);
  const Value places = take(offsets, ids, 0) + rank;
  w.graph.output("offsets", offsets);
  w.graph.output("places", places);
  w.graph.output("inverse", put(w.graph.full(i32, {n}, -1), places, w.graph.iota(n), 0, {.unique = true}));
}

}  // namespace

std::vector<Entry> serving_workloads() {
  return {
      {"top_p_sample", 4.40, 16, [](Workload& w) { top_p_sample(w, 64); }},
      {"top_p_sample_one", 9.00, 16, [](Workload& w) { top_p_sample(w, 1); }},
      {"kv_append", 1.08, 1, kv_append},
      {"add_rmsnorm_fp8", 1.10, 1, add_rmsnorm_fp8},
      {"adamw_in_place", 1.25, 8, adamw_in_place},
      // 20 us, where the floor is 2.1.
      {"moe_align", 9.5, 6, moe_align},
  };
}

}  // namespace kerf::bench
