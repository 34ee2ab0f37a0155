// Writes the bundle that client.py runs: scaled running sums within segments, and each segment's total.
#include <iostream>
#include <kerf/kerf.hpp>

using namespace kerf;

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " BUNDLE\n";
    return 2;
  }
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("n"), 4}) * graph.scalar("gain", f32);
  const Segments runs = Segments::from_offsets(graph.input("offsets", i64, {graph.dim("count") + 1}));
  graph.output("running", cumsum(x, runs));
  graph.output("totals", sum(x, runs));
  // Later GPUs run the PTX that comes with it.
  precompile(graph, {"sm_75"}).save(argv[1]);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
