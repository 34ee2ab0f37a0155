// One layer of a graph network on a batch of graphs: each node attends to its neighbours, and each graph then
// keeps its best few nodes.
#include <functional>

#include "example.hpp"

using namespace kerf;

namespace {

constexpr int graphs = 12;
constexpr int features = 4;
constexpr int kept = 3;

/// The edges are grouped by the node that they lead to, as in a CSR matrix.
Graph layer() {
  Graph graph;
  const Dim nodes = graph.dim("nodes");
  const Dim edges = graph.dim("edges");
  const Value x = graph.input("x", f32, {nodes, features});
  const Segments by_target = Segments::from_offsets(graph.input("edge_offsets", i32, {nodes + 1}));
  const Segments by_graph = Segments::from_offsets(graph.input("node_offsets", i32, {graphs + 1}));
  const Value messages = take(x, graph.input("sources", i32, {edges}), 0);
  const Value attention = softmax(sum(messages * by_target.expand(x, edges), 1), by_target);
  const Value h = x + sum(unsqueeze(attention, 1) * messages, by_target);

  // A graph with too few nodes gets the index -1, which reads zeros.
  const Value best = topk(select(h, 1, 0), kept, by_graph).indices;
  graph.output("pooled", take(h, where(best >= 0, best + unsqueeze(by_graph.starts(), 1), -1), 0));
  return graph;
}

void run_layer(Device device) {
  const Args inputs = testing::random_inputs(layer(), {{"nodes", 90}, {"edges", 300}}, device);
  const Outputs outputs = compile(layer(), device)(inputs);

  const auto x = example::elements(inputs, "x");
  const auto sources = example::elements<int>(inputs, "sources");
  const auto edge_offsets = example::elements<int>(inputs, "edge_offsets");
  const auto node_offsets = example::elements<int>(inputs, "node_offsets");
  const auto attended = [&](int node) {
    std::vector<double> h(features);
    double total = 0;
    for (int edge = edge_offsets[node]; edge < edge_offsets[node + 1]; ++edge) {
      const float* message = &x[sources[edge] * features];
      double score = 0;
      for (int f = 0; f < features; ++f) score += message[f] * x[node * features + f];
      for (int f = 0; f < features; ++f) h[f] += std::exp(score) * message[f];
      total += std::exp(score);
    }
    for (int f = 0; f < features; ++f) h[f] = x[node * features + f] + (total > 0 ? h[f] / total : 0);
    return h;
  };
  std::vector<double> pooled;
  for (int g = 0; g < graphs; ++g) {
    std::vector<std::vector<double>> rows;
    for (int node = node_offsets[g]; node < node_offsets[g + 1]; ++node) rows.push_back(attended(node));
    std::ranges::sort(rows, std::greater());
    rows.resize(kept, std::vector<double>(features));
    for (const auto& row : rows) pooled.insert(pooled.end(), row.begin(), row.end());
  }
  example::check("pooled", outputs["pooled"], pooled);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, run_layer); }
