// An LLM's sampler, with each request's own settings.
#pragma once
#include <cmath>
#include <kerf/kerf.hpp>

namespace decode {

using namespace kerf;

/// Each is an input with one number for each request.
struct Sampling {
  Sampling(Graph& graph, const Dim& batch)
      : presence_penalty(graph.input("presence_penalty", f32, {batch, 1})),
        frequency_penalty(graph.input("frequency_penalty", f32, {batch, 1})),
        temperature(graph.input("temperature", f32, {batch, 1})),
        top_k(graph.input("top_k", i32, {batch, 1})),
        top_p(graph.input("top_p", f32, {batch, 1})),
        min_p(graph.input("min_p", f32, {batch, 1})),
        seed(graph.input("seed", i64, {batch, 1})) {}

  Value presence_penalty;
  Value frequency_penalty;
  /// 0 takes the best token.
  Value temperature;
  /// 0 turns it off.
  Value top_k;
  Value top_p;
  Value min_p;
  Value seed;
};

/// A token [batch, 1] from `logits` and `counts` of the tokens so far, both [batch, vocabulary]. A request's
/// draw depends only on its own data, seed and `position`.
inline Value sample(Graph& graph, const Value& logits, const Value& counts, const Value& position,
                    const Sampling& with) {
  constexpr Reduce keep{.keep = true};
  const Value vocabulary = as_value(logits.size(1));
  const Value penalised = logits - with.presence_penalty * (counts > 0) - with.frequency_penalty * counts;
  const Value is_greedy = with.temperature == 0;
  const Value x = penalised / where(is_greedy, 1, with.temperature);

  const Value kth = cutoff(x, 1, where(with.top_k > 0, with.top_k, vocabulary), 1, keep);
  const Value p = softmax(where(x >= kth, x, -INFINITY), 1);
  const Value nucleus = cutoff(x, p, with.top_p, 1, keep);
  const Value least = maximum(maximum(kth, nucleus), amax(x, 1, keep) + log(with.min_p));

  // The best of the logits plus Gumbel noise is a draw from their softmax.
  const Value counter = cast(position, i64) * vocabulary + graph.iota(logits.size(1), i64);
  const Value noise = where(is_greedy, 0, -log(-log(uniform(with.seed, counter))));
  return argmax(where(x >= least, x + noise, -INFINITY), 1, keep);
}

}  // namespace decode
