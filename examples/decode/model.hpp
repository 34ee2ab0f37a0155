// One decode step of a small transformer with experts, as one graph that keeps all its state in place.
//
// A real server would call cuBLAS and an attention kernel between graphs. Here sums of products stand in.
#pragma once
#include "sampler.hpp"

namespace decode {

inline constexpr int vocabulary = 200;
inline constexpr int hidden = 64;
/// This many neighbours share the scale of their 8-bit floats.
inline constexpr int scale_group = 32;
inline constexpr int query_heads = 2;
inline constexpr int head_size = hidden / query_heads;
inline constexpr int page_size = 4;
inline constexpr int pages_per_request = 4;
inline constexpr int context = page_size * pages_per_request;
inline constexpr int experts = 8;
inline constexpr int experts_per_token = 2;
inline constexpr int expert_width = 16;

inline constexpr Reduce keep{.keep = true};

/// x [n, in] by weights [out, in], or by [n, out, in] with a matrix for each row. The result keeps the scale
/// of x.
inline Value project(const Value& x, const Value& weights) {
  return sum(unsqueeze(x, 1) * weights, -1) * rsqrt(as_value(x.size(1)));
}

/// The operand of an fp8 matrix product.
struct Quantised {
  Value values;
  Value scales;

  Value restored() const { return reshape(values * scales, {-1, hidden}); }
};

inline Quantised norm_and_quantise(const Value& x) {
  const Value groups = reshape(rms_norm(x, 1), {-1, hidden / scale_group, scale_group});
  const Value scales = maximum(amax(abs(groups), 2, keep), 1e-6) / 448;
  return {cast(groups / scales, f8e4m3), scales};
}

/// The rotary embedding of heads [batch, heads, head_size].
inline Value rotate(Graph& graph, const Value& heads, const Value& position) {
  constexpr int half = head_size / 2;
  const Value angles = unsqueeze(position * pow(1e-4, graph.iota(half, f32) / half), 1);
  const auto [low, high] = split(heads, {half, half}, 2);
  return cat({low * cos(angles) - high * sin(angles), high * cos(angles) + low * sin(angles)}, 2);
}

/// Appends the step's key and value to a paged cache, and attends to all of the request's.
inline Value attend(Graph& graph, const Value& x, const Value& position) {
  const Dim batch = x.size(0);
  const Value qkv = project(x, graph.input("qkv_weights", f32, {(query_heads + 2) * head_size, hidden}));
  const auto [q, k, v] = split(reshape(qkv, {batch, query_heads + 2, head_size}), {query_heads, 1, 1}, 1);

  const Value pages = graph.input("page_table", i32, {batch, pages_per_request});
  const auto slot_of = [&](const Value& at) {
    return where(at < 0, -1, gather(pages, floor_div(at, page_size), 1) * page_size + at % page_size);
  };
  const Value cache = graph.input("cache", bf16, {graph.dim("pages"), page_size, 2, head_size});
  const Value entry = cast(cat({rotate(graph, k, position), v}, 1), bf16);
  const Value slots =
      put(reshape(cache, {-1, 2, head_size}), squeeze(slot_of(position), 1), entry, 0, {.unique = true});
  graph.update(cache, reshape(slots, cache.shape()));

  const Value is_past = graph.iota(context) <= position;
  const Value past = cast(take(slots, slot_of(where(is_past, graph.iota(context), -1)), 0), f32);
  const auto [keys, values] = split(transpose(past, 1, 2), {1, 1}, 1);
  const Value scores = sum(unsqueeze(rotate(graph, q, position), 2) * keys, 3) / std::sqrt(head_size);
  const Value weights = softmax(where(unsqueeze(is_past, 1), scores, -1e30), 2);
  return reshape(sum(unsqueeze(weights, 3) * values, 2), {batch, hidden});
}

/// Routes each token, sorts the tokens by expert as a grouped matrix product wants them, and combines.
inline Value mix_experts(Graph& graph, const Value& x) {
  const Dim batch = x.size(0);
  const Dim rows = batch * experts_per_token;
  const auto [scores, chosen] =
      topk(project(x, graph.input("router", f32, {experts, hidden})), experts_per_token, 1);
  const auto [rank, counts] = bucket(reshape(chosen, {rows}), experts);
  const Value place = take(cumsum(counts, 0, {.exclusive = true}), chosen, 0) + reshape(rank, chosen.shape());
  const Value sorted = put(graph.full(f32, {rows, hidden}, 0), place, unsqueeze(x, 1), 0, {.unique = true});

  const Segments by_expert = Segments::from_lengths(counts);
  const auto grouped_product = [&](const Value& in, const char* name, int width) {
    return project(in, by_expert.expand(graph.input(name, f32, {experts, width, in.size(1)}), rows));
  };
  const auto [gate, up] =
      split(grouped_product(sorted, "up_weights", 2 * expert_width), {expert_width, expert_width}, 1);
  const Value results = grouped_product(silu(gate) * up, "down_weights", hidden);
  return sum(take(results, place, 0) * unsqueeze(softmax(scores, 1), 2), 1);
}

/// Each request has its `tokens` so far, of which the last is at `position`. A position of -1 marks padding.
inline Graph step() {
  Graph graph;
  const Dim batch = graph.dim("batch");
  const Value tokens = graph.input("tokens", i32, {batch, context});
  const Value position = graph.input("position", i32, {batch, 1});
  const Value counts = graph.input("counts", i32, {batch, vocabulary});
  const Value embeddings = graph.input("embeddings", f32, {vocabulary, hidden});

  Value x = take(embeddings, squeeze(gather(tokens, position, 1), 1), 0);
  x += attend(graph, norm_and_quantise(x).restored(), position);
  x += mix_experts(graph, norm_and_quantise(x).restored());
  const Value token =
      sample(graph, project(rms_norm(x, 1), embeddings), counts, position, Sampling(graph, batch));

  const Value next = where(position < 0, -1, position + 1);
  graph.update(position, next);
  graph.update(tokens, scatter(tokens, next, token, 1));
  graph.update(counts, scatter(counts, where(position < 0, -1, token), 1, 1, {Combine::add}));
  return graph;
}

}  // namespace decode
