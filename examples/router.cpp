// A grouped mixture-of-experts router: the best groups by the sum of their two best scores, then the best
// experts within those groups, with normalised weights.
#include <numeric>

#include "example.hpp"

using namespace kerf;

namespace {

constexpr int experts = 256;
constexpr int groups = 8;
constexpr int group_size = experts / groups;
constexpr int groups_kept = 4;
constexpr int experts_kept = 8;

Graph router() {
  Graph graph;
  const Dim tokens = graph.dim("tokens");
  const Value scores = sigmoid(graph.input("logits", f32, {tokens, experts}));
  const Value grouped = reshape(scores, {tokens, groups, group_size});

  const Value best_groups = topk(sum(topk(grouped, 2, -1).values, -1), groups_kept, -1).indices;
  const Value is_kept =
      amax(unsqueeze(best_groups, 1) == unsqueeze(graph.iota(groups), 1), -1, {.keep = true});
  const auto [weights, chosen] =
      topk(reshape(where(is_kept, grouped, 0), {tokens, experts}), experts_kept, -1);
  graph.output("experts", chosen);
  graph.output("weights", weights / sum(weights, -1, {.keep = true}));
  return graph;
}

std::vector<int> best_of(const std::vector<double>& values, int count) {
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return -values[i]; });
  order.resize(count);
  return order;
}

void route_with_loops(const float* logits, std::vector<double>& chosen, std::vector<double>& weights) {
  std::vector<std::vector<double>> scores(groups);
  for (int i = 0; i < experts; ++i) scores[i / group_size].push_back(1 / (1 + std::exp(-double{logits[i]})));
  std::vector<double> group_scores(groups);
  for (int group = 0; group < groups; ++group) {
    for (const int i : best_of(scores[group], 2)) group_scores[group] += scores[group][i];
  }
  std::vector<double> kept(experts);
  for (const std::ptrdiff_t group : best_of(group_scores, groups_kept))
    std::ranges::copy(scores[group], kept.begin() + group * group_size);
  const std::vector<int> best = best_of(kept, experts_kept);
  double total = 0;
  for (const int i : best) total += kept[i];
  for (const int i : best) {
    chosen.push_back(i);
    weights.push_back(kept[i] / total);
  }
}

void run_router(Device device) {
  constexpr int tokens = 100;
  const Program program = compile(router(), device);
  const Args inputs = testing::random_inputs(router(), {{"tokens", tokens}}, device);
  const auto logits = example::elements(inputs, "logits");
  std::cout << "Routing " << tokens << " tokens to " << experts_kept << " of " << experts
            << " experts: " << example::launches(program, inputs) << '\n';

  std::vector<double> chosen;
  std::vector<double> weights;
  for (std::size_t token = 0; token < tokens; ++token)
    route_with_loops(&logits[token * experts], chosen, weights);
  const Outputs outputs = program(inputs);
  example::check("experts", outputs["experts"], chosen, example::exactly);
  example::check("weights", outputs["weights"], weights);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, run_router); }
