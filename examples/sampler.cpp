// An LLM's sampler: temperature, top-k, top-p and the draw, with each request's own settings.
#include <numeric>

#include "example.hpp"

using namespace kerf;

namespace {

constexpr int vocabulary = 32000;
/// The largest top-k that a request may ask for.
constexpr int max_top_k = 64;

Graph sampler() {
  Graph graph;
  const Dim batch = graph.dim("batch");
  const auto setting = [&](const char* name, DType type) {
    return unsqueeze(graph.input(name, type, {batch}), 1);
  };
  const Value logits = graph.input("logits", f32, {batch, vocabulary});

  const auto [best, tokens] = topk(logits / setting("temperature", f32), max_top_k, -1);
  const Value p = softmax(where(graph.iota(max_top_k) < setting("top_k", i32), best, -INFINITY), -1);
  const Value nucleus = where(cumsum(p, -1, {.exclusive = true}) < setting("top_p", f32), p, 0);
  const Value cdf = cumsum(nucleus, -1);
  const Value draw = setting("uniform", f32) * slice(cdf, -1, -1, to_end);
  graph.output("token", squeeze(gather(tokens, sum(cdf < draw, -1, {.keep = true}), -1), -1));
  return graph;
}

int with_loops(const float* logits, float temperature, int top_k, float top_p, float uniform) {
  std::vector<int> tokens(vocabulary);
  std::iota(tokens.begin(), tokens.end(), 0);
  std::ranges::stable_sort(tokens, {}, [&](int token) { return -logits[token] / temperature; });
  std::vector<double> cdf(top_k);
  double total = 0;
  for (int i = 0; i < top_k; ++i) cdf[i] = total += std::exp(logits[tokens[i]] / temperature);
  const auto last = std::ranges::lower_bound(cdf, top_p * total);
  return tokens[std::ranges::lower_bound(cdf, uniform * *last) - cdf.begin()];
}

void run_sampler(Device device) {
  constexpr int batch = 6;
  const std::vector<float> temperature{1, 0.5, 0.7, 1.2, 0.9, 1.5};
  const std::vector<int> top_k{1, 5, 20, 40, 50, 64};
  const std::vector<float> top_p{1, 0.7, 0.9, 0.75, 0.95, 0.8};
  const std::vector<float> uniform{0.3, 0.6, 0.85, 0.1, 0.97, 0.45};

  const Program program = compile(sampler(), device);
  const Args settings{{"temperature", Tensor::from(temperature, {batch}, device)},
                      {"top_k", Tensor::from(top_k, {batch}, device)},
                      {"top_p", Tensor::from(top_p, {batch}, device)},
                      {"uniform", Tensor::from(uniform, {batch}, device)}};
  const Args inputs = testing::random_inputs(sampler(), settings, device);
  const auto logits = example::elements(inputs, "logits");
  std::cout << "Sampling " << batch << " tokens from a vocabulary of " << vocabulary << ": "
            << example::launches(program, inputs) << '\n';
  std::vector<double> expected(batch);
  for (std::size_t i = 0; i < batch; ++i)
    expected[i] = with_loops(&logits[i * vocabulary], temperature[i], top_k[i], top_p[i], uniform[i]);
  example::check("token", program(inputs)["token"], expected, example::exactly);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, run_sampler); }
